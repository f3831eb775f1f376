package state

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
)

var errShort = errors.New("the data ends early")

// coder writes or reads the fields of protobuf messages, so that each record's
// fields are stated once. While writing it only reads through the pointers it is given.
//
// Fields are written in the order of their numbers, and zero values are left out.
// Reading therefore only asks whether the next field is the expected one, and a
// field that is left over at the end of a message is one that this release does not know.
type coder struct {
	// buf is what has been written, or what is left to read of the present message after next.
	buf     []byte
	reading bool
	// next is the tag of the field to be read, or 0 at the end of the message.
	next uint64
	// last is the number of the latest field to be written, or left out, in the present message.
	last protowire.Number
	// err is the first failure. No field is read after it.
	err error
	// names makes equal names that are read share their memory.
	names map[string]string
}

func (c *coder) fail(err error) {
	if c.err == nil {
		c.err = err
	}
	if c.reading {
		c.buf, c.next = nil, 0
	}
}

var errOrder = errors.New("its fields are not coded in rising order of their numbers")

// claim comes before a field is written or left out.
func (c *coder) claim(n protowire.Number) {
	if n <= c.last {
		c.err = errOrder
	}
	c.last = n
}

// tagOf is protowire.EncodeTag, which the compiler does not fold.
func tagOf(n protowire.Number, t protowire.Type) uint64 { return uint64(n)<<3 | uint64(t) }

func (c *coder) putVarint(n protowire.Number, value uint64) {
	c.buf = binary.AppendUvarint(binary.AppendUvarint(c.buf, tagOf(n, protowire.VarintType)), value)
}

func putBytes[T ~string | []byte](c *coder, n protowire.Number, value T) {
	c.buf = append(binary.AppendUvarint(binary.AppendUvarint(c.buf, tagOf(n, protowire.BytesType)), uint64(len(value))), value...)
}

// frame is what to return to after a nested message.
type frame struct {
	start int
	last  protowire.Number
}

// begin starts to write a nested message, leaving one byte for its length.
func (c *coder) begin(n protowire.Number) frame {
	c.buf = append(binary.AppendUvarint(c.buf, tagOf(n, protowire.BytesType)), 0)
	outer := frame{len(c.buf), c.last}
	c.last = 0
	return outer
}

func (c *coder) end(outer frame) {
	size := len(c.buf) - outer.start
	if c.last = outer.last; size < 0x80 {
		c.buf[outer.start-1] = byte(size)
		return
	}
	extra := protowire.SizeVarint(uint64(size)) - 1
	c.buf = slices.Grow(c.buf, extra)[:len(c.buf)+extra]
	copy(c.buf[outer.start+extra:], c.buf[outer.start:])
	binary.PutUvarint(c.buf[outer.start-1:], uint64(size))
}

// at reports whether the next field to be read is this one.
func (c *coder) at(n protowire.Number, t protowire.Type) bool { return c.next == tagOf(n, t) }

func (c *coder) varint() uint64 {
	value, size := protowire.ConsumeVarint(c.buf)
	if size < 0 {
		c.fail(protowire.ParseError(size))
		return 0
	}
	c.buf = c.buf[size:]
	return value
}

// advance reads the tag of the next field.
func (c *coder) advance() {
	if len(c.buf) > 0 && c.buf[0]-1 < 0x7f {
		c.next, c.buf = uint64(c.buf[0]), c.buf[1:]
	} else {
		c.advanceFar()
	}
}

func (c *coder) advanceFar() {
	if len(c.buf) == 0 {
		c.next = 0
	} else if c.next = c.varint(); c.next == 0 {
		c.fail(errors.New("a field has no number"))
	}
}

// take returns the value of a field that has a length, without copying it.
func (c *coder) take() (value []byte) {
	size := c.varint()
	if size > uint64(len(c.buf)) {
		c.fail(errShort)
		return nil
	}
	value, c.buf = c.buf[:size], c.buf[size:]
	return value
}

// enter starts to read a nested message, and returns what follows it.
func (c *coder) enter() (rest []byte) {
	message := c.take()
	rest, c.buf = c.buf, message
	c.advance()
	return rest
}

func (c *coder) leave(rest []byte) {
	if c.next != 0 {
		c.fail(fmt.Errorf("it has the unknown field %d: %w", c.next>>3, ErrNewerFormat))
	} else if c.err == nil {
		c.buf = rest
		c.advance()
	}
}

// repeats counts how often the next field comes in a row. Each takes at least two
// bytes, so damaged data cannot claim more memory than its size allows.
func (c *coder) repeats() int {
	ahead, count := coder{buf: c.buf, next: c.next, reading: true}, 0
	for ; ahead.next == c.next; ahead.advance() {
		ahead.take()
		count++
	}
	return count
}

// The functions below each code one field, under the number n.

type integer interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64
}

// number codes an integer, an enum, a time or a duration.
func number[T integer](c *coder, n protowire.Number, v *T) {
	if !c.reading {
		if c.claim(n); *v != 0 {
			c.putVarint(n, uint64(*v))
		}
	} else if c.at(n, protowire.VarintType) {
		*v = readInteger[T](c)
		c.advance()
	}
}

func readInteger[T integer](c *coder) T {
	value := c.varint()
	if uint64(T(value)) != value {
		c.fail(fmt.Errorf("the number %d is out of range", value))
	}
	return T(value)
}

// numbers codes a list of integers.
func numbers[T integer](c *coder, n protowire.Number, items *[]T) {
	if !c.reading {
		if c.claim(n); len(*items) > 0 {
			outer := c.begin(n)
			for _, item := range *items {
				c.buf = binary.AppendUvarint(c.buf, uint64(item))
			}
			c.end(outer)
		}
	} else if c.at(n, protowire.BytesType) {
		packed := coder{buf: c.take(), reading: true}
		for len(packed.buf) > 0 {
			*items = append(*items, readInteger[T](&packed))
		}
		if *items = slices.Clip(*items); packed.err != nil {
			c.fail(packed.err)
		}
		c.advance()
	}
}

// flag codes a boolean.
func flag(c *coder, n protowire.Number, v *bool) {
	if !c.reading {
		if c.claim(n); *v {
			c.putVarint(n, 1)
		}
	} else if c.at(n, protowire.VarintType) {
		*v = c.varint() != 0
		c.advance()
	}
}

// text codes a string, which may hold any bytes.
func text[T ~string](c *coder, n protowire.Number, s *T) {
	if !c.reading {
		if c.claim(n); *s != "" {
			putBytes(c, n, *s)
		}
	} else if c.at(n, protowire.BytesType) {
		*s = T(c.take())
		c.advance()
	}
}

// name is text for values that many records repeat. Both are stored alike.
func name[T ~string](c *coder, n protowire.Number, s *T) {
	if !c.reading {
		if c.claim(n); *s != "" {
			putBytes(c, n, *s)
		}
	} else if c.at(n, protowire.BytesType) {
		*s = T(intern(c.names, c.take()))
		c.advance()
	}
}

func intern(known map[string]string, raw []byte) string {
	s, ok := known[string(raw)]
	if !ok {
		s = string(raw)
		known[s] = s
	}
	return s
}

// names codes a list of strings.
func names[T ~string](c *coder, n protowire.Number, items *[]T) {
	if !c.reading {
		c.claim(n)
		for _, item := range *items {
			putBytes(c, n, item)
		}
	} else if c.at(n, protowire.BytesType) {
		*items = make([]T, c.repeats())
		for i := range *items {
			(*items)[i] = T(intern(c.names, c.take()))
			c.advance()
		}
	}
}

// suffixed is text for a value that usually starts with prefix. What follows the prefix is then stored under rest.
func suffixed(c *coder, n, rest protowire.Number, prefix string, s *string) {
	if c.reading {
		if text(c, n, s); c.at(rest, protowire.BytesType) {
			*s = prefix + string(c.take())
			c.advance()
		}
		return
	}
	whole, suffix := *s, ""
	if len(whole) > len(prefix) && strings.HasPrefix(whole, prefix) {
		whole, suffix = "", whole[len(prefix):]
	}
	text(c, n, &whole)
	text(c, rest, &suffix)
}

// message writes or reads one nested message, whose fields are numbered from 1.
func message[T any](c *coder, n protowire.Number, item *T, code func(*T, *coder)) {
	if c.reading {
		rest := c.enter()
		code(item, c)
		c.leave(rest)
	} else {
		outer := c.begin(n)
		code(item, c)
		c.end(outer)
	}
}

// nested codes a struct.
func nested[T any](c *coder, n protowire.Number, item *T, code func(*T, *coder)) {
	if !c.reading {
		c.claim(n)
		before := len(c.buf)
		outer := c.begin(n)
		code(item, c)
		if c.end(outer); len(c.buf) == outer.start {
			c.buf = c.buf[:before]
		}
	} else if c.at(n, protowire.BytesType) {
		message(c, n, item, code)
	}
}

// optional codes a pointer to a struct. It tells nil from a pointer to the zero value.
func optional[T any](c *coder, n protowire.Number, item **T, code func(*T, *coder)) {
	if !c.reading {
		if c.claim(n); *item != nil {
			message(c, n, *item, code)
		}
	} else if c.at(n, protowire.BytesType) {
		*item = new(T)
		message(c, n, *item, code)
	}
}

// list codes a slice of structs.
func list[T any](c *coder, n protowire.Number, items *[]T, code func(*T, *coder)) {
	if !c.reading {
		c.claim(n)
	} else if c.at(n, protowire.BytesType) {
		*items = make([]T, c.repeats())
	}
	for i := 0; i < len(*items) && c.err == nil; i++ {
		message(c, n, &(*items)[i], code)
	}
}
