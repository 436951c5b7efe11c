package job

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"checkpoint/internal/config"
	"checkpoint/internal/scrub"
)

const (
	gitConfigCount = "GIT_CONFIG_COUNT"
	gitConfigKey   = "GIT_CONFIG_KEY_"
	gitConfigValue = "GIT_CONFIG_VALUE_"
)

// withoutCredentials returns the environment for a job, never nil, and the sorted names of what it lacks.
func withoutCredentials(env config.Env) (kept config.Env, withheld []string) {
	kept, withheld = cleanGitConfig(env)
	seen := map[string]bool{}
	for _, entry := range slices.Backward(env) {
		name, value, _ := strings.Cut(entry, "=")
		if seen[name] || name == gitConfigCount || strings.HasPrefix(name, gitConfigKey) || strings.HasPrefix(name, gitConfigValue) {
			continue
		}
		seen[name] = true
		if isCredential(name, value) {
			withheld = append(withheld, name)
		} else {
			kept = append(kept, entry)
		}
	}
	slices.Sort(withheld)
	return kept, withheld
}

func isCredential(name, value string) bool {
	switch name {
	case "SSH_AUTH_SOCK", "PATH", "HOME", "PWD", "OLDPWD":
		return false
	case "ANTHROPIC_CUSTOM_HEADERS": // how Claude Code logs in to a proxy
		return true
	case "GIT_CONFIG_PARAMETERS": // how `git -c` reaches child processes: 'key'='value' ...
		if slices.ContainsFunc(strings.FieldsFunc(value, func(r rune) bool { return r == '\'' || r == '=' }), isSecretGitKey) {
			return true
		}
	}
	return scrub.IsSecretName(name) || holdsSecret(value)
}

func holdsSecret(text string) bool { return scrub.Text(text) != text }

// isSecretGitKey judges a key such as http.https://host/.extraHeader by its last part.
func isSecretGitKey(key string) bool {
	dot := strings.LastIndexByte(key, '.')
	return dot >= 0 && (strings.EqualFold(key[dot+1:], "extraHeader") || scrub.IsSecretName(key[dot+1:]))
}

// cleanGitConfig returns git's numbered settings less those with a credential. It numbers them
// afresh, because git refuses to run if one is missing.
func cleanGitConfig(env config.Env) (kept config.Env, withheld []string) {
	kept = config.Env{}
	count, _ := strconv.Atoi(strings.TrimSpace(env.Get(gitConfigCount)))
	next := 0
	for i := range min(count, len(env)) {
		key, value := env.Get(gitConfigKey+strconv.Itoa(i)), env.Get(gitConfigValue+strconv.Itoa(i))
		switch {
		case key == "":
		case isSecretGitKey(key) || holdsSecret(key) || holdsSecret(value):
			withheld = append(withheld, gitConfigValue+strconv.Itoa(i))
		default:
			kept = append(kept, fmt.Sprintf("%s%d=%s", gitConfigKey, next, key), fmt.Sprintf("%s%d=%s", gitConfigValue, next, value))
			next++
		}
	}
	if next > 0 {
		kept = append(kept, gitConfigCount+"="+strconv.Itoa(next))
	}
	return kept, withheld
}
