package web

import (
	"crypto/subtle"
	"net/http"
	"strings"
)

// policy lets the page load only its own files, and makes it an error to turn a string into markup or script.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// guard passes on only the requests of the person's own page, without the token in their path.
func (s *Server) guard(next http.Handler) http.Handler {
	next = http.StripPrefix("/"+s.token, next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", policy)
		header.Set("Cache-Control", "no-store")
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("X-Content-Type-Options", "nosniff")

		secret, _, inside := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
		origin := r.Header.Get("Origin")
		reads := r.Method == http.MethodGet || r.Method == http.MethodHead
		switch {
		case r.Host != "127.0.0.1:"+s.port && r.Host != "localhost:"+s.port:
			http.Error(w, "This page is served only as 127.0.0.1:"+s.port+" or localhost:"+s.port+".", http.StatusForbidden)
		case origin != "http://"+r.Host && (origin != "" || !reads):
			http.Error(w, "Only the page itself may ask for this.", http.StatusForbidden)
		case equal(secret, s.token) && inside:
			s.requests.Add(1)
			next.ServeHTTP(w, r)
		case reads && (equal(secret, s.token) || s.takeTicket(secret)):
			http.Redirect(w, r, "/"+s.token+"/", http.StatusSeeOther)
		default:
			http.Error(w, "Open the whole address that `checkpoint ui` printed. It is different each time.", http.StatusForbidden)
		}
	})
}

func (s *Server) takeTicket(secret string) bool {
	ticket := s.ticket.Load()
	return ticket != nil && equal(secret, *ticket) && s.ticket.CompareAndSwap(ticket, nil)
}

func equal(given, secret string) bool {
	return subtle.ConstantTimeCompare([]byte(given), []byte(secret)) == 1
}
