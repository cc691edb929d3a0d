package egress

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
)

// MaxHeaderBytes is for a transport's MaxResponseHeaderBytes.
const MaxHeaderBytes = 64 << 10

// TooLargeError ends a reply at its cap.
type TooLargeError struct{ limit int64 }

func (e TooLargeError) Error() string {
	return fmt.Sprintf("the reply is larger than %d MiB", e.limit>>20)
}

// Limit fails a reply's body with a TooLargeError after limit bytes, which should be a whole number of MiB.
// An http.Transport has undone gzip by then, so the cap is on what reaches memory.
func Limit(body io.ReadCloser, limit int64) io.ReadCloser {
	return limited{http.MaxBytesReader(nil, body, limit)}
}

type limited struct{ io.ReadCloser }

func (l limited) Read(p []byte) (int, error) {
	n, err := l.ReadCloser.Read(p)
	if exceeded, ok := errors.AsType[*http.MaxBytesError](err); ok {
		err = TooLargeError{exceeded.Limit}
	}
	return n, err
}

// LimitEach is Limit for each value in an endless stream of JSON, such as a watch. Values are told apart by
// parsing them, since a server is free to put line breaks within one.
func LimitEach(body io.ReadCloser, limit int64) io.ReadCloser {
	source := &allowance{LimitedReader: io.LimitedReader{R: body}, limit: limit}
	return &stream{Closer: body, decoder: json.NewDecoder(source), renew: func() { source.N = limit }}
}

// An allowance fails when it is used up. Limit would not do: it drops the byte after its last, which may belong to the
// next value.
type allowance struct {
	io.LimitedReader
	limit int64
}

func (a *allowance) Read(p []byte) (int, error) {
	if a.N == 0 {
		return 0, TooLargeError{a.limit}
	}
	return a.LimitedReader.Read(p)
}

type stream struct {
	io.Closer
	decoder *json.Decoder
	// renew gives the decoder a new allowance of bytes.
	renew  func()
	unread bytes.Reader
}

func (s *stream) Read(p []byte) (int, error) {
	if s.unread.Len() == 0 {
		s.renew()
		var value json.RawMessage
		if err := s.decoder.Decode(&value); err != nil {
			return 0, err
		}
		s.unread.Reset(append(value, '\n'))
	}
	return s.unread.Read(p)
}
