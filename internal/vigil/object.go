package vigil

import (
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
)

// maxObjectSize is the most that Node.js reads from a file. It bounds what a small forged object can expand to.
const maxObjectSize = 2 << 30

// ErrDamaged is wrapped by every error about an object. It spoils only the files with that content.
var ErrDamaged = errors.New("vigil's copy is missing or damaged")

// OpenObject streams a file's content. The bytes are proven only once Read returns [io.EOF]:
// content that does not match its id ends in [ErrDamaged] instead.
func (s *Store) OpenObject(id string) (io.ReadCloser, error) {
	if !isObjectID(id) {
		return nil, damaged(errors.New("its id is not a SHA-256"))
	}
	file, err := s.openRegular("objects/" + id[:2] + "/" + id[2:] + ".gz")
	if err != nil {
		return nil, damaged(err)
	}
	content, err := gzip.NewReader(file)
	if err != nil {
		_ = file.Close()
		return nil, damaged(errors.New("it is not a gzip file"))
	}
	return &object{id: id, file: file, content: content, hash: sha256.New()}, nil
}

type object struct {
	id      string
	file    *os.File
	content io.Reader
	hash    hash.Hash
	size    int64
}

func (o *object) Read(p []byte) (int, error) {
	n, err := o.content.Read(p)
	o.hash.Write(p[:n])
	o.size += int64(n)
	switch {
	case o.size > maxObjectSize:
		return 0, damaged(errors.New("it is larger than any file that vigil can save"))
	case err == nil:
		return n, nil
	case !errors.Is(err, io.EOF):
		return 0, damaged(err)
	case hex.EncodeToString(o.hash.Sum(nil)) != o.id:
		return 0, damaged(errors.New("its content does not match its SHA-256"))
	}
	return n, io.EOF
}

func (o *object) Close() error { return o.file.Close() }

// damaged keeps only the cause's text, so that no reader mistakes a truncated object for the end of its input.
func damaged(cause error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](cause); ok {
		cause = pathErr.Err
	}
	return fmt.Errorf("%w: %s", ErrDamaged, cause.Error())
}
