package main

import (
	"fmt"
	"go/types"
	"reflect"
	"strings"
)

// hidden stands in a signature for a type that no outside program can obtain or name.
const hidden = "<internal>"

func checkNames(releasedTree, tree string) error {
	releasedPackages, err := loadPublic(releasedTree)
	if err != nil {
		return err
	}
	packages, err := loadPublic(tree)
	if err != nil {
		return err
	}
	released := describe(releasedPackages, nil)
	for name, form := range released {
		if strings.Contains(form, hidden) {
			released[name] = anyForm
		}
	}
	return compare("Go names", released, describe(packages, released))
}

// describer lists what a version's public packages export.
type describer struct {
	found promises
	// names has what outside programs call each type, so that it can move behind an alias and still be the same type.
	names     map[*types.TypeName]string
	isRelease bool
}

// describe leaves out the top-level names that released lacks, if that is given. A new alias would rename its type.
func describe(packages []*types.Package, released promises) promises {
	d := describer{found: promises{}, names: map[*types.TypeName]string{}, isRelease: released == nil}
	objects := map[string]types.Object{}
	for _, p := range packages {
		for _, short := range p.Scope().Names() {
			object := p.Scope().Lookup(short)
			name := p.Path() + "." + short
			_, wasReleased := released[name]
			if !object.Exported() || released != nil && !wasReleased {
				continue
			}
			objects[name] = object
			_, isType := object.(*types.TypeName)
			named, isNamed := types.Unalias(object.Type()).(*types.Named)
			if isType && isNamed && d.names[named.Obj()] == "" {
				d.names[named.Obj()] = name
			}
		}
	}
	for name, object := range objects {
		switch object := object.(type) {
		case *types.TypeName:
			d.addType(name, object.Type())
		case *types.Const:
			d.found[name] = "const " + d.format(object.Type()) + " = " + object.Val().ExactString()
		case *types.Var:
			d.found[name] = "var " + d.format(object.Type())
		default:
			d.found[name] = d.format(object.Type())
		}
	}
	return d.found
}

func (d describer) addType(name string, t types.Type) {
	shape := "struct" // It may gain fields. An interface may not gain methods, since programs implement it.
	if _, isStruct := t.Underlying().(*types.Struct); !isStruct {
		shape = d.format(t.Underlying())
	}
	d.found[name] = "type " + d.format(t) + " " + shape
	// The release promises nothing of a type with hidden parts. A later version keeps the promise whatever parts it has gained.
	if types.Comparable(t) && (!d.isRelease || !strings.Contains(d.format(t.Underlying()), hidden)) {
		d.found[name+" as a comparable type"] = anyForm
	}
	for method := range types.NewMethodSet(types.NewPointer(t)).Methods() {
		if method.Obj().Exported() {
			d.found[name+"."+method.Obj().Name()] = d.format(method.Type())
		}
	}
	for method := range types.NewMethodSet(t).Methods() {
		if method.Obj().Exported() {
			d.found[name+"."+method.Obj().Name()] = d.format(method.Type())
			d.found[name+"."+method.Obj().Name()+" on a value"] = anyForm
		}
	}
	d.addFields(name, t, t, map[*types.Struct]bool{})
}

// addFields adds the fields that outer has from inner, which is outer itself or a type embedded in it.
func (d describer) addFields(name string, outer, inner types.Type, seen map[*types.Struct]bool) {
	if pointer, ok := inner.Underlying().(*types.Pointer); ok {
		inner = pointer.Elem()
	}
	fields, ok := inner.Underlying().(*types.Struct)
	if !ok || seen[fields] {
		return
	}
	seen[fields] = true
	for i := range fields.NumFields() {
		field := fields.Field(i)
		selected, path, _ := types.LookupFieldOrMethod(outer, true, nil, field.Name())
		if field.Exported() && selected == field {
			member := name + "." + field.Name()
			d.found[member] = "field " + d.format(field.Type())
			if len(path) == 1 {
				d.found[member+" in a literal"] = anyForm
			}
			key, _, _ := strings.Cut(reflect.StructTag(fields.Tag(i)).Get("json"), ",")
			if key != "" {
				d.found[member+" in JSON"] = key
			}
		}
		if field.Embedded() {
			d.addFields(name, outer, field.Type(), seen)
		}
	}
}

// format differs from types.TypeString in leaving out parameters' names, and in calling types by their public names.
func (d describer) format(t types.Type) string {
	var parts []string
	switch t := types.Unalias(t).(type) {
	case *types.Named:
		for argument := range t.TypeArgs().Types() {
			parts = append(parts, "["+d.format(argument)+"]")
		}
		return d.nameOf(t) + strings.Join(parts, "")
	case *types.Basic:
		return types.Typ[t.Kind()].Name() // byte is uint8
	case *types.Pointer:
		return "*" + d.format(t.Elem())
	case *types.Slice:
		return "[]" + d.format(t.Elem())
	case *types.Array:
		return fmt.Sprintf("[%d]%s", t.Len(), d.format(t.Elem()))
	case *types.Map:
		return "map[" + d.format(t.Key()) + "]" + d.format(t.Elem())
	case *types.Chan:
		return [...]string{types.SendRecv: "chan ", types.SendOnly: "chan<- ", types.RecvOnly: "<-chan "}[t.Dir()] + d.format(t.Elem())
	case *types.Signature:
		parameters := d.format(t.Params())
		if t.Variadic() {
			parameters += "..."
		}
		return "func(" + parameters + ") (" + d.format(t.Results()) + ")"
	case *types.Tuple:
		for v := range t.Variables() {
			parts = append(parts, d.format(v.Type()))
		}
		return strings.Join(parts, ", ")
	case *types.Struct:
		for field := range t.Fields() {
			parts = append(parts, field.Name()+" "+d.format(field.Type()))
		}
		return "struct{" + strings.Join(parts, "; ") + "}"
	case *types.Interface:
		for method := range t.Methods() {
			parts = append(parts, method.Name()+" "+d.format(method.Type()))
		}
		return "interface{" + strings.Join(parts, "; ") + "}"
	default:
		return t.String()
	}
}

// nameOf also describes a wire type that has no alias, the first time that a signature mentions it.
func (d describer) nameOf(t *types.Named) string {
	object := t.Obj()
	switch {
	case d.names[object] != "":
		return d.names[object]
	case object.Pkg() == nil:
		return object.Name()
	case !object.Exported():
		return hidden
	case !isInternal(object.Pkg().Path()):
		return object.Pkg().Path() + "." + object.Name()
	case object.Pkg().Name() != "api":
		return hidden
	}
	d.names[object] = "api." + object.Name()
	d.addType(d.names[object], t)
	return d.names[object]
}
