package state

import (
	"encoding/binary"
	"errors"
	"strings"
)

var errShort = errors.New("the data ends early")

// coder writes or reads fields, so that each record's layout is stated once.
// While writing it only reads through the pointers it is given.
type coder struct {
	// buf is what has been written, or what is left to read.
	buf     []byte
	reading bool
	// err is the first failure. Reads after it give zero values.
	err error
	// names makes equal names that are read share their memory.
	names map[string]string
}

func (c *coder) fail(err error) {
	if c.err == nil {
		c.err, c.buf = err, nil
	}
}

type integer interface {
	~int | ~int32 | ~int64 | ~uint8 | ~uint64
}

func number[T integer](c *coder, v *T) {
	if !c.reading {
		c.buf = binary.AppendUvarint(c.buf, uint64(*v))
		return
	}
	value, n := binary.Uvarint(c.buf)
	if n <= 0 {
		c.fail(errShort)
		return
	}
	*v, c.buf = T(value), c.buf[n:]
}

// flags codes up to 64 booleans as one number.
func (c *coder) flags(flags ...*bool) {
	var bits uint64
	for i, flag := range flags {
		if *flag {
			bits |= 1 << i
		}
	}
	number(c, &bits)
	if c.reading {
		for i, flag := range flags {
			*flag = bits&(1<<i) != 0
		}
	}
}

// length codes a count of things that each take at least one byte, so a
// damaged count cannot claim more memory than the data's size allows.
func (c *coder) length(n int) int {
	number(c, &n)
	if c.reading && (c.err != nil || n < 0 || n > len(c.buf)) {
		c.fail(errShort)
		return 0
	}
	return n
}

// take reads what text wrote, without copying it.
func (c *coder) take() []byte {
	n := c.length(0)
	taken := c.buf[:n]
	c.buf = c.buf[n:]
	return taken
}

func (c *coder) text(s *string) {
	if c.reading {
		*s = string(c.take())
		return
	}
	c.length(len(*s))
	c.buf = append(c.buf, *s...)
}

// name is text for values that many records repeat.
func (c *coder) name(s *string) {
	if !c.reading {
		c.text(s)
		return
	}
	raw := c.take()
	name, ok := c.names[string(raw)]
	if !ok {
		name = string(raw)
		c.names[name] = name
	}
	*s = name
}

// suffixed is text for a value that usually starts with prefix.
func (c *coder) suffixed(prefix string, s *string) {
	rest, has := strings.CutPrefix(*s, prefix)
	c.flags(&has)
	switch {
	case !c.reading:
		c.text(&rest)
	case has:
		*s = prefix + string(c.take())
	default:
		c.text(s)
	}
}

func list[T any](c *coder, items *[]T, code func(*coder, *T)) {
	n := c.length(len(*items))
	if c.reading && n > 0 {
		*items = make([]T, n)
	}
	for i := 0; i < n && c.err == nil; i++ {
		code(c, &(*items)[i])
	}
}

func optional[T any](c *coder, item **T, code func(*coder, *T)) {
	set := *item != nil
	c.flags(&set)
	if !set {
		return
	}
	if c.reading {
		*item = new(T)
	}
	code(c, *item)
}
