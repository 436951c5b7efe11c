package cli

import (
	"io"

	"github.com/spf13/cobra"
)

// Tree returns every command with its flags and help, for generating references. It is not for running them.
func Tree() *cobra.Command {
	root := newInvocation(Process{Stdout: io.Discard, Stderr: io.Discard}).rootCommand()
	root.InitDefaultCompletionCmd()
	return root
}
