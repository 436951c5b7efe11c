package express

import (
	"encoding/json"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"checkpoint/internal/config"
	"checkpoint/internal/gate"
	"checkpoint/internal/sandbox"
)

func TestMain(m *testing.M) { sandbox.Main(m) }

func TestAgreesWithConfigAndGate(t *testing.T) {
	for _, env := range []config.Env{{"HOME=/h"}, {"HOME=/h", "XDG_STATE_HOME=/x"}, {"HOME=/h", "XDG_STATE_HOME=/x", "CHECKPOINT_HOME=/c/"}} {
		settings, err := config.Load(env)
		if err != nil || filepath.Clean(stateFolder(env.Get)) != settings.Home {
			t.Errorf("%v: got %s, want %s (%v)", env, stateFolder(env.Get), settings.Home, err)
		}
	}
	if got := stateFolder(config.Env{"HOME=/h", "CHECKPOINT_HOME=~/c"}.Get); got != "" {
		t.Errorf("got %s for a path that needs expanding", got)
	}
	for _, session := range []string{"ef63f858-e381_x", strings.Repeat("a", 100), strings.Repeat("a", 101), "Upper", "a/b", "a.b", ""} {
		want := gate.In("/c").Markers(session)
		if agrees := pauseMarkers("/c", session) == [2]string{want.Session, want.All}; agrees != (RoutePath("/c", session) != "") {
			t.Errorf("%q: the markers agree: %v; its route is %q", session, agrees, RoutePath("/c", session))
		}
	}
}

func TestRequestSurvivesTheWire(t *testing.T) {
	want := Request{Binary: 1, Received: 2, Env: []string{"A=b\nc", "BAD=\xff"}, Payload: "{}"}
	if got, ok := Decode(want.Encode()); !ok || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

func FuzzScanPayloadFindsTheEndThatADecoderDoes(f *testing.F) {
	f.Add(`{"tool_input":{"session_id":"inner","command":"echo \"}\" \\"},"a":["session_id"],"session_id":"s","hook_event_name":"PreToolUse"} rest`)
	f.Add(`{"session_id":"s","tool_input":{"command":"half`)
	f.Fuzz(func(t *testing.T, text string) {
		end, session, _ := scanPayload(text)
		decoder := json.NewDecoder(strings.NewReader(text))
		var payload map[string]any
		if decoder.Decode(&payload) != nil || payload == nil {
			return
		}
		if int64(end) != decoder.InputOffset() {
			t.Fatalf("it ends at %d, not %d", decoder.InputOffset(), end)
		}
		if _, has := payload["session_id"]; session != "" && !has {
			t.Fatalf("took %q from inside another value", session)
		}
	})
}
