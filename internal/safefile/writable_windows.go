package safefile

// CheckWritable finds no fault on Windows, where only writing tells.
func CheckWritable(string) error { return nil }
