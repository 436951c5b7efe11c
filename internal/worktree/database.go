package worktree

import (
	"bytes"
	"io"
	"strings"
	"time"

	"checkpoint/internal/store"
)

// sideSuffixes are the endings of a SQLite database's side files, in the order in which they are read.
var sideSuffixes = [...]string{"-journal", "-wal", "-shm"}

// DatabaseOf returns the database that a path would be a side file of, or the path itself.
func DatabaseOf(path string) string {
	for _, suffix := range sideSuffixes {
		if base, ok := strings.CutSuffix(path, suffix); ok && base != "" && !strings.HasSuffix(base, "/") {
			return base
		}
	}
	return path
}

// DatabaseFiles returns a database's path and those of the side files that it may have.
func DatabaseFiles(database string) []string {
	paths := []string{database}
	for _, suffix := range sideSuffixes {
		paths = append(paths, database+suffix)
	}
	return paths
}

const databaseMagic = "SQLite format 3\x00"

// IsDatabase reports whether the file at path is a SQLite database.
func IsDatabase(path string) bool { return string(head(path, len(databaseMagic))) == databaseMagic }

func head(path string, size int) []byte {
	h, err := openFile(path)
	if err != nil {
		return nil
	}
	defer h.Close()
	if s, err := h.status(); err != nil || !s.isFile() {
		return nil
	}
	data := make([]byte, size)
	n, _ := io.ReadFull(h, data)
	return data[:n]
}

// databaseMembers returns the files that must be read together with n, the database first, or n alone.
func databaseMembers(f *folder, n *node) []*node {
	base := DatabaseOf(n.Name)
	// Side files sort right after their database, give or take a few names, so most files are settled at once.
	if i, _ := f.find(base + "-"); i == len(f.children) || !strings.HasPrefix(f.children[i].Name, base+"-") {
		return []*node{n}
	}
	var members []*node
	for _, name := range DatabaseFiles(base) {
		member := f.child(name)
		if member != nil && (member.is(unread) || member.Kind == store.File) {
			members = append(members, member)
		} else if name == base {
			return []*node{n}
		}
	}
	return members
}

// readDatabase saves a database and its side files as they could have been left by a crash, which SQLite
// recovers from. If a writer never allows that, they are marked stale.
func (w *worker) readDatabase(u unit) error {
	const attempts = 40
	giveUp := time.Now().Add(2 * time.Second)
	database := u.files[0].path
	var hold io.Closer
	defer func() {
		if hold != nil {
			_ = hold.Close()
		}
	}()
	for attempt := 1; ; attempt++ {
		consistent, err := w.readDatabaseOnce(u)
		if consistent || err != nil {
			return err
		}
		if attempt == attempts || attempt > 3 && time.Now().After(giveUp) {
			break
		}
		// Reading the -shm file has dropped any lock that we had on it.
		if hold != nil {
			_ = hold.Close()
		}
		for wait := 0; wait < 100; wait++ {
			if hold = holdCheckpoints(database + "-shm"); hold != nil || len(u.files) < 3 {
				break
			}
			time.Sleep(time.Millisecond)
		}
	}
	for _, f := range u.files {
		if f.HasContent() {
			f.Flags |= store.Stale
		}
	}
	return nil
}

// readDatabaseOnce reads the database and then its log. In WAL mode the pair is consistent even if both were
// being written, so long as the log was not started afresh meanwhile: every page that a checkpoint changed
// is then in the log, and a torn last frame fails its checksum. Otherwise nothing may have changed at all.
func (w *worker) readDatabaseOnce(u unit) (consistent bool, err error) {
	const walHeaderSize = 32
	database := u.files[0].path
	statuses := func() (all [3]status) {
		for i, path := range DatabaseFiles(database)[:len(all)] {
			all[i], _ = lstat(path)
		}
		return all
	}
	header, before := head(database+"-wal", walHeaderSize), statuses()
	var shared *file
	for i, f := range u.files {
		if f.path == database+"-shm" {
			shared = &u.files[i]
			continue
		}
		if i == 0 && f.Kind == store.File && !f.is(unread) && !f.Has(store.Stale) && f.stamp == w.walker.coarsen(before[0]).stamp() {
			continue
		}
		if _, _, err := w.readFile(f); err != nil {
			return false, err
		}
	}
	consistent = before == statuses() || len(header) == walHeaderSize && bytes.Equal(header, head(database+"-wal", walHeaderSize))
	if shared != nil {
		// SQLite rebuilds this one when the database is next opened, so any version will do.
		_, _, err = w.readFile(*shared)
	}
	return consistent, err
}
