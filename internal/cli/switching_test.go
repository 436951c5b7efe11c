//go:build unix

package cli_test

import (
	"os"
	"path/filepath"
	"testing"
)

// The Python check plugin has the same state folder, and memento's folder may be named by the same variable.
func TestFilesOfEarlierToolsOutliveEveryCommand(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.env = append(m.env, "CLAUDE_CHECKPOINTS_DIR="+m.state+"/memento", "CHECKPOINT_KEEP_DAYS=1")
	theirs := []string{
		".lock", "jobs.json", "jobs/build-20260101-120000/output.log", "journal/abc/meta.json", "sessions/s.json", "flags/s",
		"spool/s/1.json", "exports/checkpoint-abc-20260101.json", "memento/s/oriented.jsonl", "memento/oriented.json",
	}
	for _, name := range theirs {
		m.sh(`f="$CHECKPOINT_HOME/` + name + `"; mkdir -p "${f%/*}"; echo '{"task": "theirs"}' > "$f"; touch -t 202001010000 "$f" "${f%/*}"`)
	}
	m.sh(`printf '#!/bin/sh\n# their helper\n' > "$CHECKPOINT_HOME/checkpoint"
		mkdir ../bin; printf '#!/bin/sh\ncase "$*" in *marketplace\ list*) cat ~/listed;; *) echo [];; esac\n' > ../bin/claude; chmod +x ../bin/claude
		echo '[{"name": "checkpoint", "source": "github"}]' > ../listed`)
	m.env = append(m.env, "PATH="+m.home+"/bin:"+os.Getenv("PATH"))

	before := m.tree(m.state)
	m.says(1, "claude plugin marketplace remove checkpoint", "setup")
	if m.says(0, "not installed", "setup", "--uninstall"); m.tree(m.state) != before {
		t.Error("the state folder changed while the other plugin was installed")
	}
	m.sh(`echo [] > ../listed`)
	m.says(0, "checkpoint.previous", "setup")
	m.exits(0, "setup")
	id := m.begin("s", "work")
	m.agent("echo new > file")
	m.quit()
	m.says(0, "No jobs", "jobs")
	for _, command := range [][]string{{"export", id}, {"prune"}, {"forget", id, "--yes"}, {"purge", "--yes"}, {"setup", "--uninstall"}} {
		m.exits(0, command...)
	}
	m.holds("their helper", "checkpoint.previous")
	for _, name := range theirs {
		if _, err := os.Stat(filepath.Join(m.state, name)); err != nil {
			t.Error(err)
		}
	}
}
