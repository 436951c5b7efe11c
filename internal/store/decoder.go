package store

import "encoding/binary"

// Decoder reads our binary formats. After the first fault it returns zeros and Failed stays set,
// so a caller checks once, at the end.
type Decoder struct {
	Data   []byte // what is left
	Failed bool
}

// Bytes returns the next n bytes without copying them.
func (d *Decoder) Bytes(n uint64) []byte {
	if d.Failed || n > uint64(len(d.Data)) {
		d.Failed, d.Data = true, nil
		return nil
	}
	taken := d.Data[:n]
	d.Data = d.Data[n:]
	return taken
}

// Byte returns the next byte.
func (d *Decoder) Byte() byte {
	if taken := d.Bytes(1); taken != nil {
		return taken[0]
	}
	return 0
}

// Uint returns the next variable-length integer.
func (d *Decoder) Uint() uint64 {
	value, n := binary.Uvarint(d.Data)
	if n <= 0 {
		d.Failed, d.Data = true, nil
		return 0
	}
	d.Data = d.Data[n:]
	return value
}

// Text returns the next string that [AppendText] wrote.
func (d *Decoder) Text() string { return string(d.Bytes(d.Uint())) }

// ID returns the next object id.
func (d *Decoder) ID() (id ID) {
	copy(id[:], d.Bytes(uint64(len(id))))
	return id
}

// AppendText appends a string with its length.
func AppendText(data []byte, text string) []byte {
	return append(binary.AppendUvarint(data, uint64(len(text))), text...)
}
