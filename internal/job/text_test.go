package job

import (
	"flag"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"

	"checkpoint/internal/config"
	"checkpoint/internal/scrub"
)

func TestEnvironmentLosesOnlyCredentials(t *testing.T) {
	ordinary := []string{"PATH=/bin", "PWD=/src", "SSH_AUTH_SOCK=/tmp/agent", "EMPTY=", "API_URL=https://example.invalid/v1", "GIT_AUTHOR_NAME=test"}
	kept, withheld := withoutCredentials(append(config.Env{
		"ANTHROPIC_API_KEY=x", "CLAUDE_CODE_OAUTH_TOKEN=x", "CLAUDE_CODE_MESSAGING_TOKEN=x", "PGPASSWORD=x", "AWS_SECRET_ACCESS_KEY=x",
		"DATABASE_URL=postgres://app:s3cr3tpw@db/app", "INNOCENT=earlier", "INNOCENT=" + token, "ANTHROPIC_CUSTOM_HEADERS=X-Team: 1234",
		"GIT_CONFIG_PARAMETERS='http.extraheader'='X-Key: 1'",
		"GIT_CONFIG_COUNT=4",
		"GIT_CONFIG_KEY_0=http.https://example.invalid/.extraHeader", "GIT_CONFIG_VALUE_0=X-Key: 1",
		"GIT_CONFIG_KEY_1=core.pager", "GIT_CONFIG_VALUE_1=cat",
		"GIT_CONFIG_KEY_2=url.https://me:s3cr3tpw@example.invalid/.insteadOf", "GIT_CONFIG_VALUE_2=ex:",
		"GIT_CONFIG_KEY_3=credential.helper", "GIT_CONFIG_VALUE_3=",
		"GIT_CONFIG_VALUE_9=beyond the count",
	}, ordinary...))
	want := append(config.Env{"GIT_CONFIG_COUNT=2", "GIT_CONFIG_KEY_0=core.pager", "GIT_CONFIG_VALUE_0=cat", "GIT_CONFIG_KEY_1=credential.helper", "GIT_CONFIG_VALUE_1="}, ordinary...)
	slices.Sort(kept)
	if slices.Sort(want); !slices.Equal(kept, want) || len(withheld) != 11 {
		t.Errorf("kept %q\nwithheld %q", kept, withheld)
	}
	if kept, _ := withoutCredentials(nil); kept == nil {
		t.Error("a nil environment would give the job ours")
	}
}

func TestLastLines(t *testing.T) {
	key := "-----BEGIN RSA PRIVATE KEY-----\n" + strings.Repeat(strings.Repeat("MIIEowIBAAKCAQEA", 4)+"\n", 20) + "-----END RSA PRIVATE KEY-----\n"
	for _, c := range []struct {
		raw       string
		cut       bool
		want      string
		truncated bool
	}{
		{"", false, "", false},
		{"a\r\n\r\nb\r\n", false, "a\n\nb", false},
		{"a\nb\nc\nd", false, "b\nc\nd", true},
		{"10%\r50%\r\x1b[1;32m100%\x1b(B\x1b[m\n\x1b]8;;file:///x\x1b\\link\x1b]8;;\a", false, "100%\nlink", false},
		{token[:9] + "\x1b[0m" + token[9:], false, scrub.Text(token), false},
		{token[9:] + "\nnext", true, "next", true},
	} {
		if got, truncated := lastLines(c.raw, c.cut, 3); got != c.want || truncated != c.truncated {
			t.Errorf("lastLines(%q) = %q, %v", c.raw, got, truncated)
		}
	}
	for _, raw := range []string{key, token + strings.Repeat(" ", maxTailBytes-20)} {
		if got, _ := lastLines(raw, false, 3); strings.Contains(got, "MIIE") || strings.Contains(got, token[25:]) {
			t.Errorf("a secret that began before the tail shows: %q", got)
		}
	}
}

func TestAnyOutputBecomesBoundedText(t *testing.T) {
	pieces := []string{"\x1b", "[", "]", "(", "\a", "\r", "\n", "m", "é", "\xff", "\x00", "\u009b", strings.Repeat("é", maxTailBytes/2) + "x"}
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		_ = seed.Set("1")
	}
	rapid.Check(t, func(t *rapid.T) {
		got, _ := lastLines(strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 20).Draw(t, "raw"), ""), false, 40)
		if len(got) > maxTailBytes || !utf8.ValidString(got) || strings.ContainsFunc(strings.ReplaceAll(got, "\n", ""), unicode.IsControl) {
			t.Fatalf("got %q", got)
		}
	})
}
