package scrub

import "strings"

// secretFlags returns the flags with which a program takes a secret although their names do not say so.
// A final colon means that the value is user:password, and a final + that it must be joined to the flag.
func secretFlags(program string) string {
	switch program {
	case "curl":
		return "-u: --user: -U: --proxy-user: -b --pass --oauth2-bearer"
	case "http", "https", "xh":
		return "-a: --auth:"
	case "mysql", "mysqldump", "mysqladmin", "mysqlimport", "mysqlsh", "mariadb", "mariadb-dump", "7z", "7za", "rar", "unrar":
		return "-p+"
	case "sshpass", "mongo", "mongosh", "mongodump", "mongorestore", "mongoexport", "mongoimport", "twine", "login":
		return "-p" // "login" stands for docker, podman, helm registry, az, oc and the like
	case "redis-cli", "valkey-cli":
		return "-a --pass"
	case "zip", "unzip", "sqlcmd", "mosquitto_pub", "mosquitto_sub":
		return "-P"
	case "ldapsearch", "ldapadd", "ldapmodify", "ldapdelete":
		return "-w"
	case "openssl":
		return "-k -K -pass: -passin: -passout:"
	case "keytool", "jarsigner":
		return "-storepass -keypass"
	case "ssh-keygen":
		return "-N -P"
	case "secret": // gh secret set
		return "-b --body"
	}
	return ""
}

// maskArguments masks a secret that is the word after a flag or keyword, or joined to a short flag.
func maskArguments(s string) string {
	m := masker{text: s}
	var flags, previous, earlier string
	for i := 0; i < len(s); {
		if isSpace(s[i]) {
			if s[i] == '\n' && previous != `\` {
				flags = ""
			}
			i++
			continue
		}
		from := i
		i = skip(s, i, func(c byte) bool { return !isSpace(c) })
		for from < i-1 && (isQuote(s[from]) || s[from] == '[') {
			from++
		}
		word := s[from:i]
		start, end := flagSecret(s, from, i, flags)
		if start == end && announcesSecret(word, previous, earlier, at(s, skip(s, i, isBlank))) {
			start, end = argumentAt(s, i)
		}
		if start < end && !isPlaceholder(s[start:end]) {
			m.mask(start, end)
			i = max(i, end)
		}
		if start < end && previous == "sshpass" || hasAnySuffix(word, ";", "|", "&&") {
			flags = ""
		}
		if own := secretFlags(word[skipBack(word, 0, len(word), isBase64URL):]); !strings.Contains(flags, own) && len(flags) < maxName {
			flags += " " + own // a later name may be only an argument, so the earlier flags still count
		}
		previous, earlier = word, previous
	}
	return m.result()
}

// flagSecret returns the secret that the word s[from:to] introduces as one of a program's flags.
func flagSecret(s string, from, to int, flags string) (start, end int) {
	word := s[from:to]
	if word[0] != '-' {
		return 0, 0
	}
	for spec := range strings.FieldsSeq(flags) {
		flag := strings.TrimRight(spec, ":+")
		short := len(flag) == 2
		switch {
		case word == flag && strings.HasSuffix(spec, "+"):
			continue
		case word == flag, flag == "-u" && strings.HasSuffix(word, "u") && len(word) <= 6 && skip(word, 1, isLetter) == len(word):
			start, end = argumentAt(s, to)
		case strings.HasPrefix(word, flag+"="):
			start, end, _ = valueAt(s, from+len(flag)+1)
		case short && strings.HasPrefix(word, flag) && !hasAnyPrefix(word, "-key", "-kdf"):
			start, end, _ = valueAt(s, from+len(flag))
		default:
			continue
		}
		if !strings.HasSuffix(spec, ":") {
			return start, end
		}
		if user, _, found := strings.Cut(s[start:end], ":"); found && start+len(user)+1 == end {
			return start, end - 1 // an API key as the user, with no password
		} else if found && user != "env" && user != "file" {
			return start + len(user) + 1, end
		}
	}
	return 0, 0
}

// announcesSecret reports whether the word after word, which starts with next, is a secret.
func announcesSecret(word, previous, earlier string, next byte) bool {
	switch {
	case len(word) > maxName:
		return false
	case word[0] == '-':
		word = strings.TrimRight(word, `"',`)
		return skip(word, 0, isNameChar) == len(word) && IsSecretName(word)
	case previous == "set" && (earlier == "config" || earlier == "configure"), previous == "ENV", previous == "setenv":
		return !strings.Contains(word, "=") && IsSecretName(word[skipBack(word, 0, len(word), isNameChar):])
	case strings.EqualFold(word, "password"):
		return next == '\'' && !strings.EqualFold(previous, "the") || earlier == "login" // SQL, and .netrc
	}
	return next == '\'' && strings.EqualFold(word, "by") && (strings.EqualFold(previous, "identified") || strings.EqualFold(earlier, "with"))
}

// argumentAt returns the argument that follows the word ending at i, unless it is a flag or an operator.
func argumentAt(s string, i int) (start, end int) {
	i = skip(s, i, isBlank)
	if hasAnyPrefix(s[i:], "\\\n", "\\\r\n") {
		i = skip(s, i+1, isSpace)
	}
	if strings.IndexByte("-<>|&=:", at(s, i)) >= 0 {
		return 0, 0
	}
	start, end, _ = valueAt(s, i)
	return start, end
}
