package express

// stateFolder agrees with package config, or returns "" where that would have more to do.
func stateFolder(getenv func(string) string) string {
	for _, candidate := range [...][2]string{{"CHECKPOINT_HOME", ""}, {"XDG_STATE_HOME", "/checkpoint"}, {"HOME", "/.local/state/checkpoint"}} {
		if dir := getenv(candidate[0]); dir != "" {
			if dir[0] != '/' {
				return ""
			}
			return dir + candidate[1]
		}
	}
	return ""
}

// pauseMarkers agrees with package gate.
func pauseMarkers(home, session string) [2]string {
	return [2]string{home + "/gate/paused-" + session, home + "/gate/all"}
}

// scanPayload finds the end of the JSON object that text starts with, and its own session and event.
// It validates nothing: the recorder reads the payload properly.
func scanPayload(text string) (end int, session, event string) {
	depth, key, inValue := 0, "", false
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			start := i + 1
			for i++; i < len(text) && text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
			switch {
			case depth != 1 || i >= len(text):
			case !inValue:
				key = text[start:i]
			case key == "session_id":
				session = text[start:i]
			case key == "hook_event_name":
				event = text[start:i]
			}
		case ':', ',':
			inValue = text[i] == ':'
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth <= 0 {
				return i + 1, session, event
			}
		case 0:
			return i + 1, "", ""
		}
	}
	return 0, "", ""
}
