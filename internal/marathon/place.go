package marathon

import (
	"reflect"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// Place is a position in a definition, known by the types that may stand there.
type Place []reflect.Type

// Top is the place of a whole app, pod or group.
func Top() Place {
	return Place{reflect.TypeFor[AppRequest](), reflect.TypeFor[spec.Pod](), reflect.TypeFor[groupBody]()}
}

// Inside returns the place of a field, an entry of a map, or with any name an element of a list.
func (p Place) Inside(name string) (inner Place) {
	add := func(t reflect.Type) {
		if t.Kind() == reflect.Pointer {
			t = t.Elem()
		}
		inner = append(inner, t)
	}
	for _, t := range p {
		if t.Kind() == reflect.Slice || t.Kind() == reflect.Map {
			add(t.Elem())
		} else if t.Kind() == reflect.Struct {
			for _, f := range schemaOf(t).fields {
				if f.name == name {
					add(f.typ)
				}
			}
		}
	}
	return inner
}

// TakesLiteral reports whether a number, true or false belongs here.
func (p Place) TakesLiteral() bool {
	for _, t := range p {
		if _, number := largest[t.Kind()]; number && t != reflect.TypeFor[spec.Version]() || t.Kind() == reflect.Bool {
			return true
		}
	}
	return false
}
