package install

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"strings"

	"checkpoint/internal/problem"
	"checkpoint/plugin"
)

// A registration is what Claude Code knows under our names. Either part may be nil.
type registration struct {
	marketplace *listedMarketplace
	plugin      *listedPlugin
}

// listedMarketplace is an entry of `claude plugin marketplace list --json`.
type listedMarketplace struct {
	Name   string `json:"name"`
	Source string `json:"source"`
	Path   string `json:"path"`
}

func (m *listedMarketplace) isAt(dir string) bool {
	listed, errListed := os.Stat(m.Path)
	ours, errOurs := os.Stat(dir)
	return errListed == nil && errOurs == nil && os.SameFile(listed, ours)
}

// listedPlugin is an entry of `claude plugin list --json`.
type listedPlugin struct {
	ID              string   `json:"id"`
	Scope           string   `json:"scope"`
	Enabled         bool     `json:"enabled"`
	RecordedVersion string   `json:"version"`
	FolderVersion   string   `json:"folderVersion"`
	Cache           string   `json:"installPath"`
	Folder          string   `json:"readFromFolder"`
	Errors          []string `json:"errors"`
}

// version returns the version that sessions load.
func (p *listedPlugin) version() string { return cmp.Or(p.FolderVersion, p.RecordedVersion) }

// foreign reports whether somebody else's marketplace has our name. A folder that is gone is nobody's.
func (r registration) foreign(o Options) bool {
	if r.marketplace == nil || r.marketplace.isAt(o.marketplaceDir()) {
		return false
	}
	if r.marketplace.Source != "directory" {
		return true
	}
	_, ours := readReceipt(r.marketplace.Path)
	_, err := os.Stat(r.marketplace.Path)
	return !ours && !errors.Is(err, fs.ErrNotExist)
}

func (c client) registration(ctx context.Context) (registration, error) {
	var found registration
	marketplaces, err := list[listedMarketplace](ctx, c, "plugin", "marketplace", "list", "--json")
	if err != nil {
		return found, err
	}
	for _, entry := range marketplaces {
		if entry.Name == plugin.Marketplace {
			found.marketplace = &entry
		}
	}
	plugins, err := list[listedPlugin](ctx, c, "plugin", "list", "--json")
	for _, entry := range plugins {
		if entry.ID == plugin.ID && entry.Scope == "user" {
			found.plugin = &entry
		}
	}
	return found, err
}

func list[T any](ctx context.Context, c client, args ...string) ([]T, error) {
	output, err := c.run(ctx, args...)
	if err != nil {
		return nil, err
	}
	var entries []T
	if err := json.Unmarshal(output, &entries); err != nil {
		return nil, problem.New("cannot read the answer to `claude %s`: %w", strings.Join(args, " "), err).Hint(
			"update Claude Code, then run this again")
	}
	return entries, nil
}

// register adds the marketplace in dir and enables the plugin. If that fails, a first
// registration is taken back, so that no half of one stays in the person's settings.
func (c client) register(ctx context.Context, dir string, before registration) error {
	_, err := c.run(ctx, "plugin", "marketplace", "add", dir)
	if err == nil {
		_, err = c.run(ctx, "plugin", "install", plugin.ID) // also enables a disabled one
	}
	if err == nil && before.plugin != nil {
		_, err = c.run(ctx, "plugin", "update", "--scope", "user", plugin.ID)
	}
	if err != nil && before.marketplace == nil {
		_, _ = c.run(context.WithoutCancel(ctx), "plugin", "marketplace", "remove", plugin.Marketplace)
	}
	return err
}

func (c client) unregister(ctx context.Context, before registration) (err error) {
	if before.plugin != nil {
		_, err = c.run(ctx, "plugin", "uninstall", plugin.ID)
	}
	if err == nil && before.marketplace != nil {
		_, err = c.run(ctx, "plugin", "marketplace", "remove", plugin.Marketplace)
	}
	return err
}
