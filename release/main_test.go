package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"checkpoint/internal/cli"
	"checkpoint/internal/sandbox"
)

func TestMain(m *testing.M) { sandbox.Main(m) }

func TestEveryVisibleCommandHasAPage(t *testing.T) {
	dir := t.TempDir()
	if err := generate(dir, "9.8.7"); err != nil {
		t.Fatal(err)
	}
	for _, command := range cli.Tree().Commands() {
		page, err := os.ReadFile(filepath.Join(dir, "man", "checkpoint-"+command.Name()+".1"))
		if written := err == nil && strings.Contains(string(page), "checkpoint 9.8.7"); written == command.Hidden {
			t.Errorf("%s: hidden is %v, and its page is %q (%v)", command.Name(), command.Hidden, page, err)
		}
	}
	if scripts, err := os.ReadDir(filepath.Join(dir, "completions")); len(scripts) != 4 {
		t.Errorf("the completions are %v (%v)", scripts, err)
	}
}
