package job

// Size returns the bytes that a job's record and log take.
func (m *Manager) Size(id string) int64 { return m.folder(id).size() }

// Folder returns where a job's record and log are.
func (m *Manager) Folder(id string) string { return string(m.folder(id)) }
