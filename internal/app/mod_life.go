package app

import (
	"time"

	"checkpoint/internal/proc"
)

// ModSign is the mod's word that it has loaded in a session.
type ModSign struct {
	Session string    `json:"session"`
	Time    time.Time `json:"time"`
	Client  proc.ID   `json:"client"`
}

// ModAlive reports whether the mod has loaded in a session whose client still runs.
func (a *App) ModAlive(session string) bool {
	sign, err := readContextFile[ModSign](a.contextPath("mods", contextFileName(session)))
	return err == nil && sign.Client.Alive()
}

// LastModSign returns the mod's newest sign of life in any session, or the zero value if there is none.
func (a *App) LastModSign() (newest ModSign) {
	for _, path := range contextFilesIn(a.contextPath("mods")) {
		if sign, err := readContextFile[ModSign](path); err == nil && sign.Time.After(newest.Time) {
			newest = sign
		}
	}
	return newest
}
