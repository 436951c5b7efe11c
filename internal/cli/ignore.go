package cli

import (
	"context"

	"github.com/spf13/cobra"

	"checkpoint/internal/app"
	"checkpoint/internal/terminal"
)

func (c *invocation) ignoreCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "ignore [PATTERN...]",
		Short: "Show what snapshots leave out and why, or add rules",
		Long: `Show what snapshots leave out and why, or add rules in gitignore syntax, relative to the project's top.
A rule that starts with ! brings a path back, also a derived folder or bulk data. Rules are kept in the state folder.
What is saved already stays; to erase that, use checkpoint forget --path.`,
		Example: "  checkpoint ignore\n  checkpoint ignore data/ '*.iso'\n  checkpoint ignore '!dist/'",
		RunE: c.run(func(ctx context.Context, a *app.App, patterns []string) error {
			coverage, err := a.Ignore(ctx, patterns)
			if err != nil {
				return err
			}
			return c.report(coverage, func() {
				if len(coverage.Skipped) == 0 {
					c.say("Nothing is left out.")
				} else {
					c.say("Left out, and so not protected:")
					c.saySkips("  ", coverage.Skipped, 50)
				}
				if len(coverage.Rules) > 0 {
					c.say("Your rules, in %s:", terminal.Escape(coverage.RulesFile))
				}
				for _, rule := range coverage.Rules {
					c.say("  %s", terminal.Escape(rule))
				}
			})
		}),
	}
}
