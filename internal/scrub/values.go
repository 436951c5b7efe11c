package scrub

import "strings"

// maxName is the length of the longest name, or unquoted value, that is judged.
const maxName = 128

// maskNamedValues masks the value in NAME=value, "name": "value", name: value and <name>value</name>.
func maskNamedValues(s string) string {
	m := masker{text: s}
	for i := 0; i < len(s); {
		if !isNameChar(s[i]) {
			i += max(1, escapeLength(s[i:]))
			continue
		}
		name := i
		i = skip(s, i, isNameChar)
		if i-name > maxName {
			continue
		}
		if start, end := namedValue(s, name, i); start < end {
			m.mask(start, end)
			i = end
		}
	}
	return m.result()
}

// namedValue returns the secret that is given to the name s[from:to], or an empty span.
func namedValue(s string, from, to int) (start, end int) {
	name, before := s[from:to], at(s, from-1)
	separator, value := separatorAfter(s, to)
	if separator == "" || before == '$' || before == '{' && at(s, from-2) == '$' {
		return 0, 0
	}
	inQuery := (before == '?' || before == '&') && separator == "="
	if !IsSecretName(name) && (!inQuery || !isSecretParameter(name)) {
		return 0, 0
	}
	if separator == ">" {
		if before != '<' {
			return 0, 0
		}
		end = skip(s, value, func(c byte) bool { return c != '<' && c != '\n' })
		if !strings.HasPrefix(s[end:], "</") || isPlaceholder(s[value:end]) {
			return 0, 0
		}
		return value, end
	}
	if isQuote(before) && at(s, to) != before && at(s, value) == before {
		return 0, 0 // grep "password=" file: the quote closes a string
	}
	start, end, quoted := valueAt(s, value)
	isHeader := separator == ":" || quoted
	switch lower := strings.ToLower(name); {
	case !quoted && end-start > maxName && !strings.HasSuffix(lower, "cookie"):
		return start, end // too long for a word or a path, and judging it again at each name inside would be quadratic
	case isHeader && strings.HasSuffix(lower, "authorization"):
		return credentialsIn(s, start, end, quoted)
	case isHeader && strings.HasSuffix(lower, "cookie"):
		if end-start <= maxName && !strings.Contains(s[start:end], "=") {
			return 0, 0
		}
		if !quoted {
			end = headerEnd(s, start, before)
		}
		return start, end
	case isPlaceholder(s[start:end]):
		return 0, 0
	case quoted:
		return start, end
	case separator == ":":
		return valueAfterColon(s, from, to, start, end)
	case (value > to+1 || at(s, end) == '(') && isCode(s[start:end], at(s, end)):
		return 0, 0
	}
	return start, end
}

// separatorAfter returns the sign that gives a value to the name ending at i, and where the value starts.
func separatorAfter(s string, i int) (separator string, value int) {
	if at(s, i) == '>' {
		return ">", i + 1
	}
	closed := skip(s[:min(len(s), i+4)], i, func(c byte) bool { return isQuote(c) || c == '\\' || c == ']' })
	sign := skip(s, closed, isBlank)
	switch rest := s[sign:]; {
	case hasAnyPrefix(rest, "==", "::", "://", "=~"):
		return "", 0
	case hasAnyPrefix(rest, ":=", "=>", "?="):
		return "=", skip(s, sign+2, isBlank)
	case at(s, sign) == ':':
		return ":", skip(s, sign+1, isBlank)
	case at(s, sign) == '=' && sign == i && !isQuote(at(s, skip(s, sign+1, isBlank))):
		return "=", sign + 1 // in `TOKEN= command`, the value is empty
	case at(s, sign) == '=':
		return "=", skip(s, sign+1, isBlank)
	}
	return "", 0
}

// valueAt returns the span of the value that starts at i, without its quotes.
func valueAt(s string, i int) (start, end int, quoted bool) {
	if at(s, i) == '\\' && isQuote(at(s, i+1)) {
		return i + 2, closingQuote(s, i+2, s[i:i+2]), true
	}
	if c := at(s, i); c == '"' || c == '\'' {
		return i + 1, closingQuote(s, i+1, s[i:i+1]), true
	}
	for end = i; end < len(s); end++ {
		c, next := s[end], at(s, end+1)
		closesWord := next == 0 || isSpace(next) || isQuote(next) || strings.IndexByte(",;)]}", next) >= 0
		switch {
		case c == '[' && strings.HasPrefix(s[end:], Mask):
			end += len(Mask) - 1
		case isSpace(c), isQuote(c), c == 0x1b, c == '\\' && (isQuote(next) || isSpace(next) || next == 'n'):
			return i, end, false
		case c == '\\' && next != 0:
			end++
		case strings.IndexByte(",;)]}|", c) >= 0 && closesWord, c == '(' && isCall(s, end):
			return i, end, false
		case (c == '&' || c == ';' || c == ',') && (next == '&' || startsPair(s, end+1)):
			return i, end, false
		}
	}
	return i, end, false
}

// isCall tells the bracket of get_token() or getenv("X") from one inside a password.
func isCall(s string, bracket int) bool {
	next := skip(s[:min(len(s), bracket+maxName)], bracket+1, isNameChar)
	return isAlnum(at(s, bracket-1)) && (isQuote(at(s, next)) || strings.IndexByte("),=\n", at(s, next)) >= 0)
}

func startsPair(s string, i int) bool {
	end := skip(s, i, isNameChar)
	return end > i && at(s, end) == '='
}

// closingQuote returns where a quoted value ends: at its quote or, failing that, with its line.
func closingQuote(s string, start int, quote string) int {
	for i := start; i < len(s); i++ {
		switch {
		case strings.HasPrefix(s[i:], quote), s[i] == '\n', s[i] == '\r':
			return i
		case s[i] == '\\' && quote != "'" && at(s, i+1) != '\n':
			i++
		}
	}
	return len(s)
}

// headerEnd returns where a header ends: with its line, or at the quote that opened before its name.
func headerEnd(s string, start int, opening byte) int {
	end := skip(s, start, func(c byte) bool { return c != '\n' && c != '\r' && (c != opening || !isQuote(c)) })
	return skipBack(s, start, end, func(c byte) bool { return c == '\\' })
}

// credentialsIn returns what follows the scheme in the value of an Authorization header.
func credentialsIn(s string, start, end int, quoted bool) (int, int) {
	scheme := skip(s[:end], start, isBase64URL)
	known := false
	if isBlank(at(s, scheme)) {
		switch strings.ToLower(s[start:scheme]) {
		case "digest", "oauth", "aws4-hmac-sha256":
			if !quoted {
				end = skip(s, scheme, func(c byte) bool { return c != '\n' && c != '\r' && c != '\'' })
			}
			return min(scheme+1, end), end
		case "bearer", "basic", "token", "bot", "apikey", "api-key", "key", "negotiate", "ntlm", "ssws", "sharedkey":
			known, start = true, skip(s, scheme, isBlank)
			if !quoted {
				start, end, _ = valueAt(s, start)
			}
		}
	}
	if start >= end || isPlaceholder(s[start:end]) || !known && !quoted && isProse(s[start:end]) {
		return 0, 0
	}
	return start, end
}

// valueAfterColon judges an unquoted value, since prose, paths and compiler output use colons too.
func valueAfterColon(s string, from, to, start, end int) (int, int) {
	name, value := s[from:to], s[start:end]
	simple := len(appendWords(nil, name)) == 1
	indent := skipBack(s, max(0, from-maxName), from, func(c byte) bool { return isBlank(c) || c == '-' })
	startsLine := indent == 0 || s[indent-1] == '\n'
	switch {
	case at(s, from-1) == '/', simple && start == to+1, at(s, end) == '(', strings.HasPrefix(name, "Test"):
		return 0, 0
	case isProse(value) && !startsLine && (isBlank(at(s, end)) || simple && !strings.Contains(strings.ToLower(name), "pass")):
		return 0, 0
	case startsLine && isBlank(at(s, end)) && !strings.HasPrefix(s[end:], " #") && value != Mask:
		end = skip(s, end, func(c byte) bool { return c != '\n' && c != '\r' }) // a YAML value may hold spaces
	}
	return start, end
}

// isProse reports whether a value could be an ordinary word.
func isProse(value string) bool {
	word := strings.TrimRight(value, ".:!?")
	return len(word) < 16 && skip(word, min(1, len(word)), isLower) == len(word)
}

// isCode reports whether an unquoted value is an expression, as in `token = self.next()`.
func isCode(value string, after byte) bool {
	return after == '(' || strings.HasSuffix(value, "[") || value == "await" || value == "new" ||
		strings.Contains(value, ".") && !has(value, isDigit) && skip(value, 0, isNameChar) == len(value)
}

func isSecretParameter(name string) bool {
	name = strings.ToLower(name)
	return name == "key" || name == "sig" || name == "auth" || name == "pwd" || name == "pass" || strings.HasSuffix(name, "signature")
}

// isReference reports whether a value only says where the secret is.
func isReference(value string) bool {
	if name, ok := strings.CutPrefix(value, "$"); ok {
		variable := skip(name, 0, func(c byte) bool { return isAlnum(c) || c == '_' }) == len(name)
		return hasAnyPrefix(name, "{", "(") || variable && (!has(name, isUpper) || !has(name, isLower))
	}
	return strings.HasPrefix(value, "{{") || strings.HasPrefix(value, "<") && skip(value, 1, isPlaceholderChar) == len(value)
}

func isPlaceholderChar(c byte) bool {
	return isLetter(c) || c == '_' || c == '-' || c == ' ' || c == '>'
}

// isPlaceholder reports whether a value is plainly no secret: a reference, a path, a switch or a type.
func isPlaceholder(value string) bool {
	if !has(value, func(c byte) bool { return isAlnum(c) || c >= 0x80 }) || isReference(value) ||
		hasAnyPrefix(value, "~/", "./", "../", "/home/", "/Users/", "/root/", "/etc/", "/run/", "/var/", "/tmp/", "process.env.", "os.environ") {
		return true
	}
	if len(value) > len("undefined") {
		return false
	}
	switch strings.ToLower(value) {
	case "true", "false", "yes", "no", "on", "off", "0", "1", "null", "nil", "none", "undefined",
		"string", "str", "required", "optional", "include", "read", "write", "%s", "%q", "%v", "%w":
		return true
	}
	return false
}
