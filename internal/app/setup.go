package app

import (
	"context"
	"os"

	"checkpoint/internal/install"
)

// SetupRequest says what to do with the plugin.
type SetupRequest struct {
	Version   string
	Dir       string // only write a self-contained plugin there
	Uninstall bool
}

// Setup installs, writes out or removes the plugin.
func (a *App) Setup(ctx context.Context, request SetupRequest) (install.Report, error) {
	options, err := a.installOptions(request.Version)
	switch {
	case err != nil:
		return install.Report{}, err
	case request.Dir != "":
		return install.WritePlugin(a.Abs(request.Dir), options)
	case request.Uninstall:
		return install.Uninstall(ctx, options)
	}
	return install.Setup(ctx, options)
}

// WasSetUp says whether the plugin was installed, without asking Claude Code.
func (a *App) WasSetUp() bool { return install.WasSetUp(a.Settings.Home) }

func (a *App) installOptions(version string) (install.Options, error) {
	binary, err := os.Executable()
	return install.Options{Settings: a.Settings, Env: a.Env, Binary: binary, Version: version}, err
}
