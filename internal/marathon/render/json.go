package render

import (
	"strconv"
	"time"

	"github.com/ekiden-mesos/ekiden/internal/marathon"
)

// reopen lets more keys follow in the object that ends buf.
func reopen(buf []byte) []byte { return buf[:len(buf)-1] }

// Comma prepares buf for the next element of a list. An empty buf is a list's start too.
func Comma(buf []byte) []byte {
	if len(buf) == 0 || buf[len(buf)-1] == '[' {
		return buf
	}
	return append(buf, ',')
}

var verbatim = func() (table [256]bool) {
	for c := ' '; c <= '~'; c++ {
		table[c] = c != '"' && c != '\\'
	}
	return table
}()

// appendString writes prefix, which is JSON already, and then text as a string.
func appendString(buf []byte, prefix, text string) []byte {
	buf = append(buf, prefix...)
	for i := range len(text) {
		if !verbatim[text[i]] {
			return marathon.AppendJSON(buf, text)
		}
	}
	return append(append(append(buf, '"'), text...), '"')
}

// appendOptional is appendString, except that it leaves empty text out.
func appendOptional(buf []byte, prefix, text string) []byte {
	if text == "" {
		return buf
	}
	return appendString(buf, prefix, text)
}

// appendPorts leaves out the zeros, which stand for ports that have no number.
func appendPorts(buf []byte, prefix string, ports []int) []byte {
	buf = append(append(buf, prefix...), '[')
	for _, port := range ports {
		if port != 0 {
			buf = strconv.AppendInt(Comma(buf), int64(port), 10)
		}
	}
	return append(buf, ']')
}

// stamper writes times. Neighbouring tasks have similar ones, so it formats
// the part down to the minute only when that changes.
type stamper struct {
	minute int64
	text   []byte
}

// append leaves out a time of zero.
func (s *stamper) append(buf []byte, prefix string, unixMillis int64) []byte {
	if unixMillis <= 0 {
		return buf
	}
	if minute := unixMillis / 60_000; minute != s.minute || s.text == nil {
		s.minute, s.text = minute, time.UnixMilli(unixMillis).UTC().AppendFormat(s.text[:0], `"2006-01-02T15:04:`)
	}
	ms := unixMillis % 60_000
	digit := func(unit int64) byte { return byte('0' + ms/unit%10) }
	buf = append(append(buf, prefix...), s.text...)
	return append(buf, digit(10_000), digit(1000), '.', digit(100), digit(10), digit(1), 'Z', '"')
}
