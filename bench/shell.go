package main

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// A shell runs one tool's processes in its tree, with a home of its own and nothing of ours but PATH.
type shell struct {
	*tree
	ctx  context.Context
	home string
	env  []string
}

func (b *bench) newShell(t *tree) shell {
	home := b.newDir()
	return shell{tree: t, ctx: b.ctx, home: home, env: []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + home, "TMPDIR=" + b.scratch, "LANG=C.UTF-8", "GIT_CONFIG_NOSYSTEM=1",
		"CLAUDE_CONFIG_DIR=" + filepath.Join(home, ".claude"), "CHECKPOINT_GATEWAY_CONTRACT=",
	}}
}

// A process is one that has ended well.
type process struct {
	took   time.Duration // from before its start until after its exit
	output string
	state  *os.ProcessState
}

func (s shell) command(program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(s.ctx, program, args...)
	cmd.Dir, cmd.Env = s.dir, s.env
	return cmd
}

func (s shell) run(program string, args ...string) process { return s.feed(nil, program, args...) }

func (s shell) feed(input []byte, program string, args ...string) process {
	var stdout, stderr bytes.Buffer
	cmd := s.command(program, args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if input != nil {
		cmd.Stdin = bytes.NewReader(input)
	}
	started := time.Now()
	err := cmd.Run()
	took := time.Since(started)
	if err != nil {
		failf("%s %q: %w\n%.2000s%.2000s", filepath.Base(program), args, err, &stdout, &stderr)
	}
	return process{took: took, output: stdout.String(), state: cmd.ProcessState}
}

// resources are what a running process has used so far.
type resources struct {
	resident, peak int64 // bytes
	cpu            time.Duration
}
