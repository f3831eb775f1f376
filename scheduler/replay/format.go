package replay

import (
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"
)

// lineWidth is the length up to which a message stays on one line.
const lineWidth = 150

// FormatCall shows a call in wire form as lines of text that are made for
// comparing. Nothing is left out: fields that mesos-go lacks go by their
// numbers, and so does whatever is not protobuf.
func FormatCall(wire []byte) []string { return formatFields(wire, callSchema(), 0) }

func formatFields(wire []byte, s *schema, depth int) (lines []string) {
	for len(wire) > 0 {
		number, kind, size := protowire.ConsumeField(wire)
		if size < 0 || depth > maxNesting {
			return append(lines, "unreadable: "+formatBytes(wire))
		}
		_, _, tagSize := protowire.ConsumeTag(wire)
		value := wire[tagSize:size]
		wire = wire[size:]
		f, known := s.byNumber[number]
		if !known {
			f.name = strconv.Itoa(int(number))
		}
		if kind == protowire.BytesType {
			value, _ = protowire.ConsumeBytes(value)
		}
		if kind == protowire.BytesType && f.message != nil {
			lines = appendMessage(lines, f.name, formatFields(value, f.message, depth+1))
		} else {
			lines = append(lines, f.name+": "+formatValue(f, kind, value))
		}
	}
	return lines
}

func appendMessage(lines []string, name string, fields []string) []string {
	width := len(name)
	for _, line := range fields {
		width += len(line) + 1
	}
	if width <= lineWidth {
		return append(lines, name+" {"+strings.Join(fields, " ")+"}")
	}
	lines = append(lines, name+" {")
	for _, line := range fields {
		lines = append(lines, "  "+line)
	}
	return append(lines, "}")
}

func formatValue(f field, kind protowire.Type, value []byte) string {
	switch {
	case kind == protowire.VarintType:
		n, _ := protowire.ConsumeVarint(value)
		return formatNumber(f, n)
	case kind == protowire.Fixed64Type && f.kind == reflect.Float64:
		bits, _ := protowire.ConsumeFixed64(value)
		return strconv.FormatFloat(math.Float64frombits(bits), 'g', -1, 64)
	default:
		return formatBytes(value)
	}
}

func formatNumber(f field, n uint64) string {
	switch {
	case f.enum != nil:
		value := reflect.New(f.goType).Elem()
		value.SetInt(int64(n))
		return fmt.Sprint(value)
	case f.kind == reflect.Bool:
		return strconv.FormatBool(n != 0)
	case f.kind == reflect.Int32 || f.kind == reflect.Int64:
		return strconv.FormatInt(int64(n), 10)
	default:
		return strconv.FormatUint(n, 10)
	}
}

func formatBytes(value []byte) string {
	if utf8.Valid(value) {
		return strconv.Quote(string(value))
	}
	return fmt.Sprintf("0x%x", value)
}
