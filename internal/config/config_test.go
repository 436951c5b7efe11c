package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"checkpoint/internal/sandbox"
)

func load(t *testing.T, env ...string) Settings {
	t.Helper()
	s, err := Load(env)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestSizes(t *testing.T) {
	for text, want := range map[string]int64{
		"5GB": 5e9, "5 GiB": 5 << 30, "500m": 500e6, " 1.5g\r": 1.5e9, "2000000": 2e6,
		"5": 0, "0": 0, "-1GB": 0, "1,5GB": 0, "lots": 0, "99999999999EB": 0,
	} {
		s := load(t, "HOME=/h", "CHECKPOINT_MAX_SIZE="+text)
		if named := len(s.Invalid) == 1 && strings.Contains(s.Invalid[0], "CHECKPOINT_MAX_SIZE"); s.Limits[maxSize] != want || named != (want == 0) {
			t.Errorf("%q: got %d, %v", text, s.Limits[maxSize], s.Invalid)
		}
	}
}

func TestSwitches(t *testing.T) {
	for text, want := range map[string]bool{"": true, "on": true, "YES": true, "off": false, "0": false, "False": false, "maybe": true} {
		if s := load(t, "HOME=/h", "CHECKPOINT_SNAPSHOTS="+text); s.Snapshots != want || (len(s.Invalid) > 0) != (text == "maybe") {
			t.Errorf("%q: got %v, %v", text, s.Snapshots, s.Invalid)
		}
	}
}

func TestStateFolder(t *testing.T) {
	for env, want := range map[string]string{
		"HOME=/h": "/h/.local/state/checkpoint", "HOME=/h XDG_STATE_HOME=/x": "/x/checkpoint", "HOME=/h XDG_STATE_HOME=/x CHECKPOINT_HOME=~/c": "/h/c",
	} {
		if got := load(t, strings.Fields(env)...).Home; got != want {
			t.Errorf("%s: got %s", env, got)
		}
	}
	if _, err := Load(nil); err == nil {
		t.Error("found a state folder with no HOME")
	}
}

func TestLimitsAreRememberedAndDoubted(t *testing.T) {
	home := sandbox.Dir(t)
	env := "CHECKPOINT_HOME=" + home
	load(t, env, "CHECKPOINT_KEEP_DAYS=90").EffectiveLimits()
	if limits := load(t, env).EffectiveLimits(); limits.Keep != 90*24*time.Hour || limits.Doubt != "" {
		t.Errorf("got %+v", limits)
	}
	if limits := load(t, env, "CHECKPOINT_KEEP_DAYS=soon").EffectiveLimits(); limits.Keep != 90*24*time.Hour || limits.Doubt == "" {
		t.Errorf("got %+v", limits)
	}
	for _, damaged := range []string{"{", `{"CHECKPOINT_MAX_SIZE":5}`, `{"CHECKPOINT_KEEP_DAYS":-1}`} {
		if err := os.WriteFile(filepath.Join(home, "limits.json"), []byte(damaged), 0o600); err != nil {
			t.Fatal(err)
		}
		if limits := load(t, env).EffectiveLimits(); limits.Doubt == "" || limits.MaxSize != 5e9 || limits.Keep != 30*24*time.Hour {
			t.Errorf("%s: got %+v", damaged, limits)
		}
	}
}
