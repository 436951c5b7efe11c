//go:build !linux

package main

const measuresResources = false

func resourcesOf(int) resources { return resources{} }

func (process) peakMemory() int64 { return 0 }

func flushDisks() {}
