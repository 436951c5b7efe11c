package rig

import (
	"crypto/rand"
	"encoding/json"
	"strings"
	"time"
)

// A Reply is one message from the model. Several calls in one reply are parallel calls.
type Reply []Block

// A Block is one part of a [Reply].
type Block func(*stream)

// Args are a tool call's arguments.
type Args = map[string]any

type object = map[string]any

// Text says text at once.
func Text(text string) Block { return SlowText(text, 0) }

// SlowText says text a word at a time, with a pause after each.
func SlowText(text string, pause time.Duration) Block {
	return func(s *stream) {
		s.open(object{"type": "text", "text": ""})
		for word := range strings.SplitAfterSeq(text, " ") {
			s.delta(object{"type": "text_delta", "text": word})
			s.sleep(pause)
		}
		s.close(object{"type": "text", "text": text})
	}
}

// Thinking is a signed thinking block.
func Thinking(text string) Block {
	return func(s *stream) {
		signature := rand.Text()
		s.open(object{"type": "thinking", "thinking": "", "signature": ""})
		s.delta(object{"type": "thinking_delta", "thinking": text})
		s.delta(object{"type": "signature_delta", "signature": signature})
		s.close(object{"type": "thinking", "thinking": text, "signature": signature})
	}
}

// Call calls a tool, under a new id each time that it is played.
func Call(tool string, args Args) Block {
	if args == nil {
		args = Args{}
	}
	input, err := json.Marshal(args)
	if err != nil {
		panic(err)
	}
	return func(s *stream) {
		id := "toolu_" + rand.Text()
		s.stopReason = "tool_use"
		s.open(object{"type": "tool_use", "id": id, "name": tool, "input": object{}})
		s.delta(object{"type": "input_json_delta", "partial_json": string(input)})
		s.close(object{"type": "tool_use", "id": id, "name": tool, "input": args})
	}
}

// Bash calls the shell.
func Bash(command string) Block { return Call("Bash", Args{"command": command}) }

// Usage sets the size of the context that the reply reports. It goes first in the reply.
func Usage(inputTokens int) Block {
	return func(s *stream) { s.inputTokens = inputTokens }
}

// Fail answers with an HTTP error. It goes alone in the reply.
func Fail(status int) Block {
	return func(s *stream) { s.failure = status }
}

// Hold stalls the reply until release is closed or the client hangs up.
func Hold(release <-chan struct{}) Block {
	return func(s *stream) {
		select {
		case <-release:
		case <-s.hungUp:
		}
	}
}
