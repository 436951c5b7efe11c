package task

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"time"
)

// A small file can stand for a great deal of work or memory, so more than its size is limited.
const (
	// MaxStates is the most states of the files that one export holds.
	MaxStates = 1000

	maxListItems     = 1_000_000
	maxExpandedFiles = 10_000_000
	maxExpandedBytes = 20 << 30
)

// BundleState is the project at one moment of a task.
type BundleState struct {
	ID          string    `json:"id,omitempty"` // of the checkpoint, if it is one
	Name        string    `json:"name,omitempty"`
	Description string    `json:"description,omitempty"`
	Time        time.Time `json:"time"`
	// Partial means that a path which it lacks may have existed.
	Partial bool `json:"partial,omitempty"`

	Changed []BundleFile `json:"changed,omitempty"`
	Absent  []BundlePath `json:"absent,omitempty"`
	// Skipped is all that this state left out, and is no difference.
	Skipped []BundleSkip `json:"skipped,omitempty"`
}

// BundlePath is a slash-separated path inside the project.
type BundlePath struct {
	Path       string `json:"path"`
	PathBase64 []byte `json:"path_base64,omitempty"` // the exact path, if it is not UTF-8
}

// NewBundlePath describes a path.
func NewBundlePath(name string) BundlePath {
	file := NewBundleFile(name, 0, nil)
	return BundlePath{file.Path, file.PathBase64}
}

// Name returns the exact path.
func (p BundlePath) Name() string { return BundleFile{Path: p.Path, PathBase64: p.PathBase64}.Name() }

// BundleSkip is a path that was there and was not saved, so that no restore takes it for absent.
type BundleSkip struct {
	BundlePath
	Reason string `json:"reason"`
	Folder bool   `json:"folder,omitempty"`
}

// checkBulk refuses JSON that is too large to decode: three bytes in a list can take hundreds in memory.
func checkBulk(data []byte) error {
	if len(data) > MaxBundle {
		return fmt.Errorf("it is larger than the %d MB that an export may take", MaxBundle>>20)
	}
	var open []byte
	items, inString := 0, false
	for i := 0; i < len(data) && items <= maxListItems; i++ {
		switch b := data[i]; {
		case inString && b == '\\':
			i++
		case b == '"':
			inString = !inString
		case inString:
		case b == '[':
			open, items = append(open, b), items+1
		case b == '{':
			open = append(open, b)
		case len(open) == 0:
		case b == ']' || b == '}':
			open = open[:len(open)-1]
		case b == ',' && open[len(open)-1] == '[':
			items++
		}
	}
	if items > maxListItems {
		return fmt.Errorf("it lists more than %d items", maxListItems)
	}
	return nil
}

func (b Bundle) validateStates() error {
	if len(b.States) > MaxStates {
		return fmt.Errorf("it has %d states of the files, and the most is %d", len(b.States), MaxStates)
	}
	var files, size, stateSize int64
	sizes := map[string]int64{}
	note := func(changed []BundleFile) {
		for _, file := range changed {
			stateSize -= sizes[file.Name()]
			if sizes[file.Name()] = 0; file.Content != nil {
				sizes[file.Name()] = int64(len(file.Content.Text) + len(file.Content.Base64))
			}
			stateSize += sizes[file.Name()]
		}
	}
	note(b.Files)
	for _, state := range slices.Backward(b.States) {
		if err := validateFiles(state.Changed); err != nil {
			return err
		}
		for _, skip := range state.Skipped {
			if name := skip.Name(); !isPlainPath(name) {
				return fmt.Errorf("%q: it is not a plain path inside the project", line(name, 200))
			}
		}
		for _, absent := range state.Absent {
			stateSize -= sizes[absent.Name()]
			delete(sizes, absent.Name())
		}
		note(state.Changed)
		if files, size = files+int64(len(sizes)), size+stateSize; files > maxExpandedFiles || size > maxExpandedBytes {
			return fmt.Errorf("its states add up to more than %d files or %d GB", maxExpandedFiles, maxExpandedBytes>>30)
		}
	}
	return nil
}

// Expanded yields each state, newest first, with all of its files in no order.
func (b Bundle) Expanded() iter.Seq2[BundleState, []BundleFile] {
	return func(yield func(BundleState, []BundleFile) bool) {
		files := make(map[string]BundleFile, len(b.Files))
		for _, file := range b.Files {
			files[file.Name()] = file
		}
		for _, state := range slices.Backward(b.States) {
			for _, absent := range state.Absent {
				delete(files, absent.Name())
			}
			for _, file := range state.Changed {
				files[file.Name()] = file
			}
			if !yield(state, slices.Collect(maps.Values(files))) {
				return
			}
		}
	}
}
