package web

import (
	"cmp"
	"errors"
	"os/exec"
	"runtime"

	"checkpoint/internal/config"
	"checkpoint/internal/proc"
)

// OpenBrowser has the program that BROWSER names, or else the desktop's, open an address.
func OpenBrowser(env config.Env, address string) error {
	command := []string{"xdg-open"}
	switch chosen := env.Get("BROWSER"); {
	case chosen != "":
		command = []string{chosen}
	case runtime.GOOS == "darwin":
		command = []string{"open"}
	case runtime.GOOS == "windows":
		command = []string{"rundll32", "url.dll,FileProtocolHandler"}
	case env.Get("WSL_DISTRO_NAME") != "":
		command = []string{"explorer.exe"}
	case cmp.Or(env.Get("DISPLAY"), env.Get("WAYLAND_DISPLAY")) == "":
		return errors.New("there is no desktop")
	}
	opener := exec.Command(command[0], append(command[1:], address)...)
	opener.Env = env
	proc.Detach(opener) // it may become the browser, which Ctrl-C must not close
	if err := opener.Start(); err != nil {
		return err
	}
	go func() { _ = opener.Wait() }() // its exit code says little: explorer.exe gives 1 on success
	return nil
}
