package mcpserver

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// lineFilter stands between the streams and the SDK, which would end the server at a line that is not a message,
// and drop the calls under way at the end of the input.
type lineFilter struct {
	in   *bufio.Reader
	line []byte // what the SDK has yet to read

	mutex sync.Mutex
	out   io.Writer
	owed  map[jsonrpc.ID]bool
}

func newTransport(in io.Reader, out io.Writer) mcp.Transport {
	filter := &lineFilter{in: bufio.NewReader(in), out: out, owed: map[jsonrpc.ID]bool{}}
	return &mcp.IOTransport{Reader: filter, Writer: filter}
}

func (f *lineFilter) Read(buffer []byte) (int, error) {
	for len(f.line) == 0 {
		line, err := f.in.ReadBytes('\n')
		if line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\xef\xbb\xbf"))); len(line) > 0 && f.admit(line) {
			f.line = append(line, '\n')
		} else if err != nil {
			f.awaitReplies()
			return 0, err
		}
	}
	n := copy(buffer, f.line)
	f.line = f.line[n:]
	return n, nil
}

// admit reports whether a line is a message, and answers one that is not. The protocol no longer has batches.
func (f *lineFilter) admit(line []byte) bool {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	code := jsonrpc.CodeParseError
	if json.Valid(line) {
		message, err := jsonrpc.DecodeMessage(line)
		if request, ok := message.(*jsonrpc.Request); ok && request.IsCall() && request.Method != "subscriptions/listen" {
			f.owed[request.ID] = true
		}
		if err == nil {
			return true
		}
		code = jsonrpc.CodeInvalidRequest
	}
	fmt.Fprintf(f.out, `{"jsonrpc":"2.0","id":null,"error":{"code":%d,"message":"send one JSON-RPC 2.0 message on each line"}}`+"\n", code)
	return false
}

func (f *lineFilter) awaitReplies() {
	const patience = 10 * time.Second
	for began := time.Now(); time.Since(began) < patience; time.Sleep(5 * time.Millisecond) {
		f.mutex.Lock()
		owed := len(f.owed)
		f.mutex.Unlock()
		if owed == 0 {
			return
		}
	}
}

// Write takes one whole message, as the SDK gives it.
func (f *lineFilter) Write(line []byte) (int, error) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	message, _ := jsonrpc.DecodeMessage(line) // the SDK has just encoded it
	if response, ok := message.(*jsonrpc.Response); ok {
		delete(f.owed, response.ID)
	}
	return f.out.Write(line)
}

// Close leaves the streams to their owner.
func (*lineFilter) Close() error { return nil }
