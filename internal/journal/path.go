package journal

// Path returns where the journal's database is, or would be.
func (j *Journal) Path() string { return j.path }
