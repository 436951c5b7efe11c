// Command release writes the man pages and shell completions that go into a release archive.
// It is apart from the shipped binary, which would start more slowly with a Markdown renderer linked in.
//
//	go run ./release DIR VERSION
package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"

	"checkpoint/internal/cli"
)

func main() {
	if len(os.Args) != 3 {
		fmt.Fprintln(os.Stderr, "usage: go run ./release DIR VERSION")
		os.Exit(2)
	}
	if err := generate(os.Args[1], os.Args[2]); err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

func generate(dir, version string) error {
	man, completions := filepath.Join(dir, "man"), filepath.Join(dir, "completions")
	if err := errors.Join(os.MkdirAll(man, 0o755), os.MkdirAll(completions, 0o755)); err != nil {
		return err
	}
	// The page of a command that no longer exists must not be shipped.
	earlier, _ := filepath.Glob(filepath.Join(man, "checkpoint*.1"))
	for _, page := range earlier {
		if err := os.Remove(page); err != nil {
			return err
		}
	}
	root := cli.Tree()
	root.DisableAutoGenTag = true
	quoteHelp(root)
	return errors.Join(
		root.GenBashCompletionFileV2(filepath.Join(completions, "checkpoint.bash"), true),
		root.GenZshCompletionFile(filepath.Join(completions, "_checkpoint")),
		root.GenFishCompletionFile(filepath.Join(completions, "checkpoint.fish"), true),
		root.GenPowerShellCompletionFileWithDesc(filepath.Join(completions, "checkpoint.ps1")),
		doc.GenManTree(root, &doc.GenManHeader{Section: "1", Source: "checkpoint " + version, Manual: "User Commands"}, man),
	)
}

// quoteHelp keeps help, which is plain text, from being read as Markdown.
func quoteHelp(command *cobra.Command) {
	quote := strings.NewReplacer(`\`, `\\`, "*", `\*`, "_", `\_`, "<", `\<`, "~", `\~`, "[", `\[`)
	command.Long = quote.Replace(command.Long)
	for _, below := range command.Commands() {
		quoteHelp(below)
	}
}
