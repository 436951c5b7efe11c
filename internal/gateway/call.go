package gateway

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"time"

	"checkpoint/internal/problem"
)

const (
	maxReplyBytes  = 8 << 20
	maxHeaderBytes = 64 << 10
)

// ErrUnanswered is in the chain of a call that may have reached the gateway, but got no usable reply.
var ErrUnanswered = errors.New("the gateway did not answer")

// Refusal is the gateway's no: the call did nothing.
type Refusal struct {
	Status  int    `json:"-"`
	Code    string `json:"error"` // policy, session, bad_env, workspace_host, ...
	Message string `json:"message"`
	Rule    scalar `json:"rule"`
}

func (r *Refusal) Error() string {
	text := "the gateway refused: " + cmp.Or(r.Message, r.Code, http.StatusText(r.Status))
	if r.Rule != "" {
		text += fmt.Sprintf(" (rule %s)", r.Rule)
	}
	return text
}

// OfCaller reports whether the refusal is about who asked, and so says nothing about what was asked.
func (r *Refusal) OfCaller() bool {
	return r.Status == http.StatusUnauthorized || r.Status == http.StatusForbidden && r.Code != "policy"
}

// NotFound reports whether the gateway has no such job.
func (r *Refusal) NotFound() bool { return r.Status == http.StatusNotFound }

// call posts body, or with a nil body gets, and decodes the reply.
func (c *Client) call(ctx context.Context, path string, body, reply any) error {
	status, data, err := c.exchange(ctx, path, body)
	if err != nil {
		return err
	}
	if status >= 400 && status < 500 {
		return refused(status, data)
	}
	var head struct {
		Contract scalar `json:"contract"`
		Message  string `json:"message"`
	}
	err = json.Unmarshal(data, &head)
	switch {
	case status < 200 || status >= 300:
		err = fmt.Errorf("status %d: %s", status, cmp.Or(head.Message, http.StatusText(status)))
	case err == nil && head.Contract != "1":
		err = fmt.Errorf("its reply is of contract %q, not 1", head.Contract)
	case err == nil:
		err = json.Unmarshal(data, reply)
	}
	if err != nil {
		return fmt.Errorf("%w: %w", ErrUnanswered, err)
	}
	return nil
}

func refused(status int, data []byte) error {
	refusal := &Refusal{Status: status}
	_ = json.Unmarshal(data, refusal) // the status alone makes it a refusal
	if refusal.OfCaller() {
		return problem.New("%w", refusal).
			Hint("it serves only Claude Code, and each session only for its own jobs: use the /check: command in the job's session, not a terminal")
	}
	return refusal
}

// exchange uses a connection of its own, follows no redirect and knows no proxy.
func (c *Client) exchange(ctx context.Context, path string, body any) (status int, reply []byte, err error) {
	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	method, content := http.MethodGet, []byte(nil)
	if body != nil {
		method = http.MethodPost
		if content, err = json.Marshal(body); err != nil {
			return 0, nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, "http://gateway"+path, bytes.NewReader(content))
	if err != nil {
		return 0, nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	conn, err := new(net.Dialer).DialContext(ctx, "unix", c.socket)
	if err != nil {
		return 0, nil, fmt.Errorf("the gateway cannot be reached: %w", err)
	}
	defer conn.Close()
	transport := &http.Transport{
		DialContext:       func(context.Context, string, string) (net.Conn, error) { return conn, nil },
		DisableKeepAlives: true, DisableCompression: true, MaxResponseHeaderBytes: maxHeaderBytes,
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return 0, nil, fmt.Errorf("%w: %w", ErrUnanswered, err)
	}
	defer response.Body.Close()
	reply, err = io.ReadAll(io.LimitReader(response.Body, maxReplyBytes+1))
	if err == nil && len(reply) > maxReplyBytes {
		err = fmt.Errorf("its reply is over %d MiB", maxReplyBytes>>20)
	}
	if err != nil {
		return 0, nil, fmt.Errorf("%w: %w", ErrUnanswered, err)
	}
	return response.StatusCode, reply, nil
}

// scalar is a value whose JSON type the contract leaves open, as text. Null is empty.
type scalar string

func (s *scalar) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) != nil {
		text = string(data)
	}
	*s = scalar(text)
	return nil
}

// time reads RFC 3339, or seconds or milliseconds since 1970. Anything else is the zero time.
func (s scalar) time() time.Time {
	if parsed, err := time.Parse(time.RFC3339, string(s)); err == nil {
		return parsed
	}
	const neverSeconds, neverMilliseconds = 1e11, 1e14 // both are the year 5138
	switch number, _ := strconv.ParseFloat(string(s), 64); {
	case number > 0 && number < neverSeconds:
		return time.UnixMilli(int64(number * 1000))
	case number > 0 && number < neverMilliseconds:
		return time.UnixMilli(int64(number))
	}
	return time.Time{}
}
