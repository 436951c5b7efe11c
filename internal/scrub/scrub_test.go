package scrub_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"checkpoint/internal/scrub"
)

// Tokens are put together at run time, so that no scanner takes this file for a leak.
func random(n int) string { return strings.Repeat("q7Zx4Kw9", n/8+1)[:n] }

func keyLine(edge, kind string) string { return "-----" + edge + " " + kind + "PRIVATE" + " KEY-----" }

func keyBody(newline string) string { return strings.Repeat(newline+random(64), 3) + newline + "Ab==" }

// secrets are texts in which «» mark exactly what must be masked.
func secrets() []string {
	cases := []string{
		"«" + keyLine("BEGIN", "RSA ") + keyBody("\n") + "\n" + keyLine("END", "RSA ") + "»\nafter",
		`{"k": "«` + keyLine("BEGIN", "") + keyBody(`\n`) + `\n` + keyLine("END", "") + `»\n"}`,
		"cut «" + keyLine("BEGIN", "OPENSSH ") + keyBody("\r\n") + "»",
		"«" + keyLine("BEGIN", "RSA ") + "\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,00\n" + keyBody("\n") + "»\nand then some words",
		"«Kw9" + keyBody("\n") + "\n" + keyLine("END", "EC ") + "»",
		"grep '«" + keyLine("BEGIN", "") + "»' -r . | wc -l",
		"https://hooks.slack" + ".com/services/«T000/B000/" + random(24) + "»",
		"postgres://app:«p@ss:w0rd»@db:5432/app", "redis://:«hunter2»@cache", "amqp://u:«a/b#c»@host/x",
		"https://«" + random(40) + "»@host/repo.git", "https://x/y?a=1&access_token=«abc»&b=2", "https://x/y?sig=«abc%3D»&key=«k1»",
		`curl -H "Authorization: Bearer «abc»" x`, "authorization: Basic «dXNlcjpwYXNz»\nHost: x", `{"Authorization": "token «abc»"}`,
		"Proxy-Authorization: «abc123»", `Authorization: Digest «username="a", response="b"»`, "sent Bearer «" + random(30) + "».",
		"Cookie: «a=1; b=2»\nHost: x", `curl -H 'Cookie: «sid=1; b=2»' x`, "< set-cookie: «sid=1; Path=/»", `-H "X-Api-Key:«abc»" x`,
		"PGPASSWORD=«hunter2» psql", `export GH_TOKEN="«a b»"; ls`, "AWS_SECRET_ACCESS_KEY=«/a+b/c=»\r\nX=1", "DB_PASS='«a\"b»'", "(API_KEY=«abc»)",
		"PASSWORD=«p;a&s(s!x»", "PASSWORD=«12345»&&ls", "SECRET_KEY_BASE=«abc»", "PASSWORD='«$2b$10$abc»'", `PASSWORD="«cut off»`, "PASSWORD=«пароль»",
		"Server=x;Password=«abc»;Database=y", "//registry/:_authToken=«abc»", "aws_secret_access_key = «abc»", `os.environ["API_KEY"] = "«abc»"`,
		`{"password":"«a\"b»","user":"c"}`, `"{\"clientSecret\": \"«abc»\"}"`, "db:\n  password: «two words»\n  user: c", "  - token: «abc» # ours",
		"my password: «hunter2» thanks", `'api_key' => '«abc»'`, "<password>«abc»</password>", `apiKey := "«abc»"`, "-Ddb.password=«abc» x",
		"tool --password «abc» x", "tool --api-key=«abc» x", "tool -token '«a b»'", "tool --client-secret \\\n  «abc»", `["--password", "«abc»"]`,
		"curl -u me:«abc» x", `curl -s --user "me:«a b»" x`, "curl -su me:«abc» x", "curl -u «abc»: x", "curl x \\\n -ume:«abc»",
		"mysql -u root -p«abc» db", "/usr/bin/mysqldump -p'«a b»' db", "sshpass -p «abc» ssh -p 22 host", "redis-cli -a «abc» ping",
		"docker login -u me -p «abc»", "openssl enc -pass pass:«abc»", "aws configure set aws_secret_access_key «abc»", "gh secret set X --body «abc»",
		"CREATE USER a IDENTIFIED BY '«abc»';", "ALTER ROLE a WITH PASSWORD '«abc»';", "machine h login me password «abc»", "ENV API_TOKEN «abc»",
	}
	for _, token := range []string{
		"gh" + "p_" + random(36), "github" + "_pat_" + random(22) + "_" + random(59), "gl" + "pat-" + random(20),
		"sk-" + "ant-api03-" + random(90), "sk-" + random(48), "sk_" + "live_" + random(24), "AK" + "IA" + strings.ToUpper(random(16)),
		"AI" + "za" + random(35), "xo" + "xb-1234-5678-" + random(24), "np" + "m_" + random(36), "h" + "f_" + random(34),
		"S" + "G." + random(22) + "." + random(43), "ey" + "J" + random(20) + ".ey" + "J" + random(40) + "." + random(43),
	} {
		cases = append(cases, "«"+token+"»", "use «"+token+"».", `"a\n«`+token+`»"`, "x%3D«"+token+"»", "\x1b[1m«"+token+"»\x1b[0m")
	}
	return cases
}

func unmarked(text string) string { return strings.NewReplacer("«", "", "»", "").Replace(text) }

func masked(text string) string {
	for strings.Contains(text, "«") {
		before, rest, _ := strings.Cut(text, "«")
		_, after, _ := strings.Cut(rest, "»")
		text = before + scrub.Mask + after
	}
	return text
}

func TestSecretsAreMasked(t *testing.T) {
	for _, text := range secrets() {
		if got, want := scrub.Text(unmarked(text)), masked(text); got != want {
			t.Errorf("%q\n got %q\nwant %q", text, got, want)
		}
	}
}

func harmless() []string {
	return []string{
		"", "the password is hunter2", "commit 9fceb02d0ae598e95dc970b74767f19372d61af8", "sha256:" + strings.Repeat("9f86d081", 8),
		"123e4567-e89b-12d3-a456-426614174000", "toolu_01" + random(22), "sha512-" + random(86) + "==",
		"/home/me/src/secret/token.go:12:3: undefined: x", "cat secrets/password:12", "task-runner-with-a-long-name-2024", "sk-learn-pipeline-example-notebook-v2",
		"npm_config_registry_for_this_project_only", "ASIA_PACIFIC_REGION_NAME", "-----BEGIN PUBLIC KEY-----\n" + random(64),
		"https://host:8080/a@b", "ssh://git@host/repo", "git@host:a/b.git", "https://registry/@scope/name", "https://u:${PASSWORD}@host", "http://[::1]/a@b",
		"max_tokens=4096", `{"input_tokens": 12, "token_count": 3}`, "PWD=/srv/app OLDPWD=/srv", "SSH_AUTH_SOCK=/x/agent", "TOKEN_FILE=t.txt", "CACHE_KEY=v1",
		"GH_TOKEN=$TOKEN", `PASSWORD="${PASSWORD:-}"`, "TOKEN=$(cat file)", "token: ${{ secrets.X }}", "API_KEY=<your-key>", "TOKEN= make", `password: ""`,
		`-H "Authorization: Bearer $TOKEN"`, "Authorization: required for this route", "Bearer authentication is used", "id-token: write",
		"--- PASS: TestToken (0.00s)", "PASS: 12", "error: invalid token: expired", "Unexpected token: }", "password: string", "if token == other {",
		"token := lexer.Next()", "token = self.token", `password=getenv("X")`, `grep "password=" file`, "key=value", "arn:aws:x:secret:name", "Token::new(a)",
		"docker login --password-stdin host", "psql --no-password db", "mysql -p db", "mysql -P 3306", "mkdir -p a", "docker run -p 80:80 -u 1:1 x",
		"curl x | sort -u a:b", "mysql db\nmkdir -pv a", "tool --token-file a", "tool --password --verbose", "git log --author=me", "git add login.go -p x",
	}
}

func TestHarmlessTextIsKept(t *testing.T) {
	for _, text := range harmless() {
		if got := scrub.Text(text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestACutNeverExposesPartOfASecret(t *testing.T) {
	filler := strings.Repeat("wörd ", 20_000)
	key := keyLine("BEGIN", "") + strings.Repeat("\n"+random(64), 50) + "\n" + keyLine("END", "") + "\n"
	for _, secret := range []string{"gh" + "p_" + random(36) + " ", "https://u:" + random(30) + "@h ", "TOKEN=" + random(30) + " ", key} {
		for _, text := range []string{"é " + secret + "é", secret + filler + secret, strings.Repeat(secret, 200_000/len(secret))} {
			whole := []rune(scrub.Text(text))
			for _, chars := range []int{0, 1, 5, 12, 20, 33, 400, 1 << 30} {
				n := min(chars, len(whole))
				if got := scrub.Head(text, chars); got != string(whole[:n]) {
					t.Errorf("Head(%.20q, %d) = %.80q", text, chars, got)
				}
				if got := scrub.Tail(text, chars); got != string(whole[len(whole)-n:]) {
					t.Errorf("Tail(%.20q, %d) = %.80q", text, chars, got)
				}
			}
		}
	}
}

func TestIsSecretName(t *testing.T) {
	for want, names := range map[bool]string{
		true: "GH_TOKEN PGPASSWORD ANTHROPIC_API_KEY CLAUDE_CODE_MESSAGING_TOKEN AWS_SECRET_ACCESS_KEY MYSQL_PWD DB_PASS SSHPASS STRIPE_KEY " +
			"GITHUB_TOKEN_WORK API_KEY_2 npm_config__authToken clientSecret APIKey x-api-key GITHUB_PAT",
		false: "SSH_AUTH_SOCK PWD OLDPWD PATH HOME KEY PASS GIT_AUTHOR_NAME GIT_ASKPASS XAUTHORITY MAX_THINKING_TOKENS TOKENIZERS_PARALLELISM " +
			"PASSWORD_FILE GOOGLE_APPLICATION_CREDENTIALS PUBLIC_KEY KEYBOARD monkey bypass nextPageToken has_password",
	} {
		for name := range strings.FieldsSeq(names) {
			if scrub.IsSecretName(name) != want {
				t.Errorf("IsSecretName(%s) = %v", name, !want)
			}
		}
	}
}

func TestIsSecretFile(t *testing.T) {
	for want, paths := range map[bool]string{
		true: ".env a/.env.local .env.production prod.env .ENV .env.bak .envrc id_rsa /h/.ssh/work a/tls.key a.pem a.p12 .netrc .npmrc .aws/credentials " +
			".claude/.credentials.json config/secrets.yml client_secret_1.json .kube/config .docker/config.json terraform.tfstate.backup secrets/db",
		false: ".env.example .env.local.sample env.go src/env/a.ts .environment id_rsa.pub .ssh/known_hosts .ssh/config secrets.go docs/secrets.md " +
			"secrets/store.go credentials.example.json config.json keys.go README",
	} {
		for path := range strings.FieldsSeq(paths) {
			if scrub.IsSecretFile(path) != want {
				t.Errorf("IsSecretFile(%s) = %v", path, !want)
			}
		}
	}
}

func FuzzText(f *testing.F) {
	for _, text := range append(secrets(), harmless()...) {
		f.Add(unmarked(text))
	}
	token := "gh" + "p_" + random(36)
	f.Fuzz(func(t *testing.T, text string) {
		once := scrub.Text(text)
		if twice := scrub.Text(once); twice != once {
			t.Errorf("%q became %q, then %q", text, once, twice)
		}
		if utf8.ValidString(text) && !utf8.ValidString(once) {
			t.Errorf("%q became %q, with a character cut in two", text, once)
		}
		if got := scrub.Text(text + " " + token + " " + text); strings.Contains(got, " "+token) {
			t.Errorf("the token survives in %q", got)
		}
	})
}

// BenchmarkText includes the repetitions that would make a careless rule quadratic.
func BenchmarkText(b *testing.B) {
	for _, unit := range []string{
		strings.Join(harmless(), "\n"), "sk-", "eyJ-", "a://", "token=", "token:", "token=$a,", `token="$`, "<token>", "curl -u ", "-password ", "cookie:",
		"cookie:a=", "token:a(", keyLine("BEGIN", ""), keyLine("END", ""), "PRIVATE KEY ", "authorization:", "a ", " ",
	} {
		text := strings.Repeat(unit, 1<<18/len(unit))
		b.Run(strings.TrimSpace(unit[:min(len(unit), 12)]), func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				scrub.Text(text)
			}
		})
	}
}
