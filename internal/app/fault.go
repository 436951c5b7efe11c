package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"checkpoint/internal/claude"
	"checkpoint/internal/config"
	"checkpoint/internal/problem"
	"checkpoint/internal/project"
	"checkpoint/internal/safefile"
	"checkpoint/internal/terminal"
)

const faultSuffix, unprotectedSuffix = ".fault", ".unprotected"

// faultText says what a fault means for the person, or returns "" for no fault.
func faultText(event claude.Event, err error) string {
	if err == nil {
		return ""
	}
	why := problem.Text(err)
	if errors.Is(err, errBusy) || errors.Is(err, context.DeadlineExceeded) {
		why = fmt.Sprintf("the snapshot was not finished within %d s; see `checkpoint status`, and leave out bulk with `checkpoint ignore`", int(EventDeadline.Seconds()))
	}
	if event.Name == claude.PreToolUse {
		return "this call runs unprotected, and so do later ones until this is mended: " + why
	}
	return "changes are not being recorded: " + why
}

// reportFault adds a reply's fault to its answer, unless this session has been told of it already.
func reportFault(settings config.Settings, event claude.Event, reply eventReply) claude.Answer {
	if reply.Fault == "" && !reply.Sound {
		return reply.Answer
	}
	// The state folder may be what is broken, so there is a second place to remember.
	name := project.FileName(event.Session, settings.Home+event.Session)
	places := []string{filepath.Join(settings.Home, "faults", name), filepath.Join(settings.TempDir, "checkpoint-fault-"+name)}
	if settings.Home == "" {
		places = places[1:]
	}
	if reply.Fault == "" {
		for _, place := range places {
			_, _ = os.Remove(place+faultSuffix), os.Remove(place+unprotectedSuffix) // nearly always there are none
		}
		return reply.Answer
	}
	if !alreadyTold(places, event) {
		reply.Answer.ToPerson = append(reply.Answer.ToPerson, "checkpoint: "+terminal.Escape(reply.Fault))
	}
	return reply.Answer
}

// alreadyTold notes a fault and reports whether one was noted before. The first call that runs unprotected
// is news even after another fault. The note is a name alone, which even a full disk has room for.
func alreadyTold(places []string, event claude.Event) bool {
	suffix := faultSuffix
	if event.Name == claude.PreToolUse {
		suffix = unprotectedSuffix
	}
	for _, place := range places {
		for _, marker := range []string{place + suffix, place + unprotectedSuffix} {
			if _, err := os.Lstat(marker); err == nil {
				return true
			}
		}
	}
	for _, place := range places {
		if safefile.Write(place+suffix, nil, safefile.Atomic) == nil {
			break
		}
	}
	return false
}
