package replay

import (
	"reflect"
	"sync"

	"github.com/gogo/protobuf/proto"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"
	"google.golang.org/protobuf/encoding/protowire"
)

// maxNesting is protobuf's customary limit. A container id can contain another.
const maxNesting = 100

// A schema describes one of mesos-go's messages.
type schema struct {
	byName   map[string]field
	byNumber map[protowire.Number]field
}

// A field describes one value, or each value of a list.
type field struct {
	name string
	kind reflect.Kind
	// message and enum are nil unless the value is one.
	message *schema
	enum    map[string]int32
	goType  reflect.Type
}

var (
	eventSchema = sync.OnceValue(func() *schema { return schemaOf(reflect.TypeFor[scheduler.Event](), map[reflect.Type]*schema{}) })
	callSchema  = sync.OnceValue(func() *schema { return schemaOf(reflect.TypeFor[scheduler.Call](), map[reflect.Type]*schema{}) })
)

func schemaOf(t reflect.Type, known map[reflect.Type]*schema) *schema {
	if known[t] != nil {
		return known[t]
	}
	s := &schema{map[string]field{}, map[protowire.Number]field{}}
	known[t] = s
	for i, p := range proto.GetProperties(t).Prop {
		f := field{name: p.OrigName, goType: t.Field(i).Type, enum: proto.EnumValueMap(p.Enum)}
		if p.Repeated && f.goType.Kind() == reflect.Slice {
			f.goType = f.goType.Elem()
		}
		if f.goType.Kind() == reflect.Pointer {
			f.goType = f.goType.Elem()
		}
		if f.kind = f.goType.Kind(); f.kind == reflect.Struct {
			f.message = schemaOf(f.goType, known)
		}
		s.byName[f.name], s.byNumber[protowire.Number(p.Tag)] = f, f
	}
	return s
}
