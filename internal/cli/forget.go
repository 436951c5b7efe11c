package cli

import (
	"context"

	"github.com/spf13/cobra"

	"checkpoint/internal/app"
	"checkpoint/internal/terminal"
)

var _ = register((*invocation).forgetCommand)

func (c *invocation) forgetCommand() *cobra.Command {
	var path string
	var dryRun, yes bool
	command := &cobra.Command{
		Use:   "forget --path PATH",
		Short: "Erase a path from all history",
		Long:  "Erase a path from all of the project's history, leaving no trace of its bytes, and exclude it from now on. The file itself is not touched.",
		Args:  cobra.NoArgs,
		RunE: c.run(func(ctx context.Context, a *app.App, _ []string) error {
			if path == "" {
				return usage("say what to forget")
			}
			return c.forgetPath(ctx, a, path, dryRun, yes)
		}),
	}
	command.Flags().StringVar(&path, "path", "", "the file or folder `PATH` to erase and exclude")
	command.Flags().BoolVar(&dryRun, "dry-run", false, "show what would be erased, and erase nothing")
	command.Flags().BoolVar(&yes, "yes", false, "do not ask")
	return command
}

func (c *invocation) forgetPath(ctx context.Context, a *app.App, path string, dryRun, yes bool) error {
	if err := c.confirm(yes || dryRun, "Erase every saved version of "+path+"?"); err != nil {
		return err
	}
	forgotten, err := a.ForgetPath(ctx, path, dryRun)
	if err != nil {
		return err
	}
	err = c.report(forgotten, func() {
		verb, state := "Erased", "It is now excluded, and so not protected."
		if dryRun {
			verb, state = "Would erase", "It would then be excluded, and so not protected."
		}
		c.say("%s %s of %s from %s. %s", verb, terminal.Count(forgotten.Versions, "version"), terminal.Escape(forgotten.Path), terminal.Count(forgotten.Snapshots, "snapshot"), state)
	})
	if err != nil {
		return err
	}
	return forgotten.Err()
}
