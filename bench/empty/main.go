// Command empty does nothing. Its cost is the floor for a hook.
package main

func main() {}
