package scrub

import "strings"

// maskURLs masks the password in scheme://user:password@host, and a long token given as the user.
func maskURLs(s string) string {
	m := masker{text: s}
	for i := 0; ; {
		n := strings.Index(s[i:], "://")
		if n < 0 {
			return m.result()
		}
		i += n + len("://")
		start, end := urlSecret(s[i:])
		if start < end && !isReference(s[i+start:i+end]) {
			m.mask(i+start, i+end)
		}
	}
}

func urlSecret(s string) (start, end int) {
	stop := 0
	for stop < len(s) && !isSpace(s[stop]) && !isQuote(s[stop]) && !strings.HasPrefix(s[stop:], "://") {
		stop++
	}
	s = s[:stop]
	authority := s
	if n := strings.IndexAny(s, "/?#"); n >= 0 {
		authority = s[:n]
	}
	colon := strings.IndexByte(authority, ':')
	end = strings.LastIndexByte(authority, '@')
	switch {
	case end >= 0 && colon >= 0 && colon < end:
		return colon + 1, end
	case end >= 20 && looksRandom(s[:end]):
		return 0, end
	case end < 0 && colon >= 0 && s[0] != '[' && skip(authority, colon+1, isDigit) < len(authority):
		// What follows the colon is no port, so it is a password with an unescaped / ? or #.
		return colon + 1, strings.IndexByte(s, '@')
	}
	return 0, 0
}
