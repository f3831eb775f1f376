package state

import (
	"reflect"
	"testing"
)

// eachString fills in every pointer and slice below v, and visits every string.
func eachString(v reflect.Value, path string, visit func(path string, text reflect.Value)) {
	switch v.Kind() {
	case reflect.String:
		visit(path, v)
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		eachString(v.Elem(), path, visit)
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		eachString(v.Index(0), path, visit)
	case reflect.Struct:
		for field, value := range v.Fields() {
			eachString(value, path+"."+field.Name, visit)
		}
	default:
	}
}

func TestAnInstanceHasTextIfARewriterFindsSome(t *testing.T) {
	i, texts := new(Instance), 0
	eachString(reflect.ValueOf(i).Elem(), "Instance", func(path string, text reflect.Value) {
		text.SetString("secret")
		defer text.SetString("")
		found := false
		Rewriter(func(text string) string { found = true; return text }).Instance(i)
		if found {
			texts++
		}
		if i.hasText() != found {
			t.Errorf("with %s set, hasText is %v", path, !found)
		}
	})
	if texts == 0 {
		t.Error("no field was rewritten")
	}
}
