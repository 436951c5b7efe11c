package scrub

import "strings"

// maskPrivateKeys masks PEM, OpenSSH and PGP private keys, also when either end was cut off.
func maskPrivateKeys(s string) string {
	m := masker{text: s}
	for i := 0; ; {
		start, end, begins := nextKeyLine(s, i)
		switch {
		case start < 0:
			return m.result()
		case begins:
			end = keyEnd(s, end)
		default:
			start = keyStart(s, i, start)
		}
		m.mask(start, end)
		i = end
	}
}

// nextKeyLine finds the next BEGIN or END line of a private key, or returns a start of -1.
func nextKeyLine(s string, from int) (start, end int, begins bool) {
	const label = "PRIVATE KEY"
	for {
		n := strings.Index(s[from:], label)
		if n < 0 {
			return -1, -1, false
		}
		words := skipBack(s, from, from+n, func(c byte) bool { return isUpperOrDigit(c) || c == ' ' })
		start = skipBack(s, max(from, words-5), words, func(c byte) bool { return c == '-' })
		end = from + n + len(label)
		kind := strings.TrimLeft(s[words:end], " ")
		if words-start >= 4 && hasAnyPrefix(kind, "BEGIN ", "END ") {
			for _, rest := range []string{" BLOCK-----", "-----", " ----"} {
				if strings.HasPrefix(s[end:], rest) {
					end += len(rest)
					break
				}
			}
			return start, end, strings.HasPrefix(kind, "BEGIN ")
		}
		from = end
	}
}

// keyEnd finds the end of the key whose BEGIN line ends at body. Without an END line, that is the end
// of what looks like key material, so that text which only mentions the BEGIN line survives.
func keyEnd(s string, body int) int {
	if start, end, begins := nextKeyLine(s[:min(len(s), body+margin)], body); start >= 0 && !begins {
		return end
	}
	const reach = 160 // room for the headers of an encrypted key, or for what a log puts before each line
	end := body
	for i := body; i < len(s) && i-end < reach && !strings.HasPrefix(s[i:], "-----"); {
		run := skip(s, i, isBase64)
		onOwnLine := i-end <= 4 && i > end && (strings.ContainsAny(s[end:i], "\n\\") || end > body && run == len(s))
		if run-i >= 40 || run > i && onOwnLine && (run == len(s) || !isBlank(s[run])) {
			end = run
		}
		i = max(run, i+1)
	}
	return end
}

// keyStart walks back from an END line over the lines of key material before it.
func keyStart(s string, floor, endLine int) int {
	start := endLine
	for {
		gap := skipBack(s, floor, start, func(c byte) bool { return isSpace(c) || c == '\\' })
		run := skipBack(s, floor, gap, isBase64)
		if run == gap || gap-run < 40 && run > floor && s[run-1] != '\n' && s[run-1] != '\\' && endLine-gap > 16 {
			return start
		}
		start = run
	}
}
