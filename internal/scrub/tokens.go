package scrub

import (
	"strings"
	"sync"
)

// shape is a vendor's token: a literal prefix, then at least min bytes of a class.
type shape struct {
	prefix string
	body   func(byte) bool
	min    int
	// random asks for a digit and a long unbroken run too, where the prefix also starts ordinary names.
	random bool
}

// shapes lists prefixes that share a shape together, separated by spaces.
func shapes() []shape {
	return []shape{
		{"ghp_ gho_ ghu_ ghs_ ghr_", isBase64URL, 20, false},
		{"github_pat_", isBase64URL, 30, false},
		{"glpat- gldt- glrt- glptt- glcbt- gloas- glsoat-", isNameChar, 20, false},
		{"sk-ant- sk-proj- sk-svcacct- sk-admin- sk-or-v1-", isBase64URL, 16, false},
		{"sk- xai- gsk_ pplx- r8_ hf_ nvapi- lsv2_ tvly- pcsk_", isBase64URL, 24, true},
		{"sk_live_ sk_test_ rk_live_ rk_test_ whsec_", isBase64, 16, false},
		{"AKIA ASIA ABIA ACCA", isUpperOrDigit, 16, false},
		{"AIza", isBase64URL, 35, false},
		{"ya29. GOCSPX- 1//0", isNameChar, 24, true},
		{"xoxa- xoxb- xoxc- xoxd- xoxe- xoxp- xoxr- xoxs- xapp-", isBase64URL, 16, false},
		{"hooks.slack.com/services/ hooks.slack.com/workflows/", isTokenChar, 20, false},
		{"discord.com/api/webhooks/ discordapp.com/api/webhooks/", isTokenChar, 20, false},
		{"api.telegram.org/bot", func(c byte) bool { return isBase64URL(c) || c == ':' }, 30, false},
		{"npm_", isAlnum, 36, false},
		{"pypi-AgE", isBase64URL, 30, false},
		{"rubygems_ dop_v1_ doo_v1_ dor_v1_ shpat_ shpca_ shppa_ shpss_ dapi sbp_ pul-", isHex, 32, false},
		{"dckr_pat_ lin_api_ ntn_ nfp_ figd_ sb_secret_ glsa_ PMAK- tskey- sq0atp- sq0csp-", isBase64URL, 22, true},
		{"pscale_tkn_ pscale_pw_ hvs. hvb. dp.pt. dp.st. SG. atlasv1.", isNameChar, 24, true},
		{"sntrys_ sntryu_ glc_ ops_eyJ ATATT3 fm2_", isTokenChar, 32, true},
		{"AGE-SECRET-KEY-1", isUpperOrDigit, 40, false},
		{"LS0tLS1CRUdJTi", isBase64, 60, false}, // a PEM block in base64, as in a kubeconfig
	}
}

// shapesByFirstByte holds one shape for each prefix.
var shapesByFirstByte = sync.OnceValue(func() *[128][]shape {
	var index [128][]shape
	for _, group := range shapes() {
		for prefix := range strings.FieldsSeq(group.prefix) {
			index[prefix[0]] = append(index[prefix[0]], shape{prefix, group.body, group.min, group.random})
		}
	}
	return &index
})

// shortestToken is the length of the shortest text that maskTokens can match.
const shortestToken = 20

func maskTokens(s string) string {
	m := masker{text: s}
	for i := 0; i+shortestToken <= len(s); {
		if !isAlnum(s[i]) {
			i += max(1, escapeLength(s[i:]))
		} else if start, end := tokenAt(s[i:]); end > 0 {
			m.mask(i+start, i+end)
			i += end
		} else {
			i = skip(s, i, isAlnum)
		}
	}
	return m.result()
}

// escapeLength measures a `\n`, a `%3D` or a colour code, after which a token can start with no other break.
func escapeLength(s string) int {
	switch {
	case hasAnyPrefix(s, `\n`, `\r`, `\t`):
		return 2
	case s[0] == '%' && isDigit(at(s, 1)) && isHex(at(s, 2)):
		return 3
	case strings.HasPrefix(s, "\x1b["):
		return 1 + skip(s, 2, func(c byte) bool { return isDigit(c) || c == ';' })
	}
	return 0
}

// tokenAt returns the secret part of a token at the start of s, or an end of 0.
func tokenAt(s string) (start, end int) {
	if hasAnyPrefix(s, "Bearer ", "bearer ") {
		return shape{s[:len("Bearer ")], isTokenChar, 16, true}.match(s)
	}
	if strings.HasPrefix(s, "eyJ") {
		return 0, webTokenLength(s)
	}
	for _, shape := range shapesByFirstByte()[s[0]] {
		if s[1] != shape.prefix[1] || !strings.HasPrefix(s, shape.prefix) {
			continue
		}
		if start, end := shape.match(s); end > 0 {
			return start, end
		}
	}
	return 0, 0
}

func (p shape) match(s string) (start, end int) {
	const judged = 128 // a refusal reads no further, which keeps the scan linear
	body := len(p.prefix)
	end = skip(s[:min(len(s), body+judged)], body, p.body)
	if end-body < p.min || p.random && !looksRandom(s[body:end]) {
		return 0, 0
	}
	end = skipBack(s, body, skip(s, end, p.body), func(c byte) bool { return c == '.' })
	if hasAnySuffix(p.prefix, " ", "/", "/bot") { // a scheme or an address is no secret
		start = body
	}
	return start, end
}

// looksRandom tells a generated string from words joined by dashes, dots or underscores.
func looksRandom(s string) bool {
	for i := 0; i < len(s); i++ {
		end := skip(s, i, isAlnum)
		run := s[i:end]
		if len(run) >= 12 && has(run, isDigit) || len(run) >= 30 {
			return true
		}
		i = end
	}
	return false
}

// webTokenLength measures a JSON Web Token, with or without its signature.
func webTokenLength(s string) int {
	header := skip(s, 0, isAlnum)
	for dashes := 0; dashes < 16 && isBase64URL(at(s, header)); dashes++ { // a header is JSON, whose base64 has few
		header = skip(s, header+1, isAlnum)
	}
	if header < 12 || at(s, header) != '.' {
		return 0
	}
	end := skipBack(s, header, skip(s, header, isNameChar), func(c byte) bool { return c == '.' })
	if end-header < 9 {
		return 0
	}
	return end
}
