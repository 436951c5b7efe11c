package install

import (
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"checkpoint/internal/safefile"
)

// A stage holds files that are written but not yet in place. It keeps its first error for commit.
type stage struct {
	dir     string
	mode    fs.FileMode
	targets []string // the nth is staged under the name n
	err     error
}

func (s *stage) path(n int) string { return filepath.Join(s.dir, strconv.Itoa(n)) }

func (s *stage) add(target string, create func(staged string) error) {
	if s.err == nil {
		s.err = create(s.path(len(s.targets)))
		s.targets = append(s.targets, target)
	}
}

func (s *stage) addFile(target string, data []byte) {
	s.add(target, func(staged string) error {
		return safefile.Stream(staged, s.mode&^0o111, safefile.Synced, func(w io.Writer) error {
			_, err := w.Write(data)
			return err
		})
	})
}

func (s *stage) addReceipt(target, version string, names []string) {
	data, _ := json.Marshal(receipt{Format: receiptFormat, Version: version, Files: names}) // strings always encode
	s.addFile(target, data)
}

func (s *stage) addBinary(executable, target, twin string) {
	copyTo := func(staged string) error {
		source, err := os.Open(executable)
		if err != nil {
			return err
		}
		defer source.Close()
		return safefile.Stream(staged, s.mode, safefile.Synced, func(w io.Writer) error {
			_, err := io.Copy(w, source)
			return err
		})
	}
	first := s.path(len(s.targets))
	s.add(target, copyTo)
	if twin == "" {
		return
	}
	s.add(twin, func(staged string) error {
		if os.Link(first, staged) == nil {
			return nil
		}
		return copyTo(staged)
	})
}

func (s *stage) commit() error {
	if s.err != nil {
		return s.err
	}
	for _, target := range s.targets {
		if info, err := os.Lstat(target); err == nil && info.IsDir() {
			return fmt.Errorf("%s is a folder", target)
		}
	}
	for n, target := range s.targets {
		if err := os.MkdirAll(filepath.Dir(target), s.mode); err != nil {
			return err
		}
		if err := replace(s.path(n), target); err != nil {
			return err
		}
	}
	return nil
}
