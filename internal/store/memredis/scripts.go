package memredis

import (
	"bufio"
	"bytes"
	"crypto/sha1"
	"encoding/hex"
	"errors"
	"strconv"

	"github.com/alicebob/miniredis/v2/server"
	lua "github.com/yuin/gopher-lua"
)

// scripts runs Lua in one lasting state, with redis.call and the base, string and math libraries. They are Weir's own,
// so nothing guards against one that sets a global or never ends.
type scripts struct {
	lua   *lua.LState
	bySHA map[string]*lua.LFunction

	commands *server.Server
	caller   *server.Peer  // of the commands that scripts call
	replies  *bufio.Reader // to those
}

func newScripts(commands *server.Server) *scripts {
	var replies bytes.Buffer
	s := &scripts{
		lua: lua.NewState(lua.Options{SkipOpenLibs: true}), bySHA: map[string]*lua.LFunction{},
		commands: commands, caller: server.NewPeer(bufio.NewWriter(&replies)), replies: bufio.NewReader(&replies),
	}
	for _, open := range []lua.LGFunction{lua.OpenBase, lua.OpenString, lua.OpenMath} {
		s.lua.Pop(open(s.lua))
	}
	s.lua.SetGlobal("redis", s.lua.SetFuncs(s.lua.NewTable(), map[string]lua.LGFunction{"call": s.call}))
	return s
}

// eval takes a script, the number of keys, the keys and the other arguments.
func (s *scripts) eval(from *server.Peer, args []string) {
	if len(args) > 0 {
		script, err := s.lua.LoadString(args[0])
		if err != nil {
			from.WriteError("ERR " + err.Error())
			return
		}
		sum := sha1.Sum([]byte(args[0]))
		args[0] = hex.EncodeToString(sum[:])
		s.bySHA[args[0]] = script
	}
	s.evalSHA(from, args)
}

func (s *scripts) evalSHA(from *server.Peer, args []string) {
	result, err := s.run(args)
	if err != nil {
		from.WriteError(err.Error())
		return
	}
	writeValue(from, result)
}

func (s *scripts) run(args []string) (lua.LValue, error) {
	if len(args) < 2 {
		return nil, errors.New("ERR wrong number of arguments")
	}
	script, known := s.bySHA[args[0]]
	if !known {
		return nil, errors.New("NOSCRIPT No matching script. Please use EVAL")
	}
	keys, err := strconv.Atoi(args[1])
	if args = args[2:]; err != nil || keys < 0 || keys > len(args) {
		return nil, errors.New("ERR wrong number of keys")
	}
	s.lua.SetGlobal("KEYS", toTable(s.lua, args[:keys]))
	s.lua.SetGlobal("ARGV", toTable(s.lua, args[keys:]))
	if err := s.lua.CallByParam(lua.P{Fn: script, NRet: 1, Protect: true}); err != nil {
		return nil, errors.New("ERR " + err.Error())
	}
	defer s.lua.Pop(1)
	return s.lua.Get(-1), nil
}

// call is redis.call.
func (s *scripts) call(l *lua.LState) int {
	command := make([]string, max(l.GetTop(), 1))
	for i := range command {
		command[i] = l.CheckString(i + 1)
	}
	s.commands.Dispatch(s.caller, command)
	s.caller.Flush()
	reply, err := server.ParseReply(s.replies)
	if err != nil {
		l.RaiseError("%v", err)
	}
	l.Push(toLua(l, reply))
	return 1
}

func toTable[T any](l *lua.LState, items []T) *lua.LTable {
	table := l.CreateTable(len(items), 0)
	for _, item := range items {
		table.Append(toLua(l, item))
	}
	return table
}

func toLua(l *lua.LState, reply any) lua.LValue {
	switch reply := reply.(type) {
	case string:
		return lua.LString(reply)
	case int:
		return lua.LNumber(reply)
	case []any:
		return toTable(l, reply)
	case server.Simple:
		status := l.NewTable()
		status.RawSetString("ok", lua.LString(reply))
		return status
	}
	return lua.LFalse
}

func writeValue(to *server.Peer, value lua.LValue) {
	switch value := value.(type) {
	case lua.LString:
		to.WriteBulk(string(value))
	case lua.LNumber:
		to.WriteInt(int(value))
	case *lua.LTable:
		if status, ok := value.RawGetString("ok").(lua.LString); ok {
			to.WriteInline(string(status))
			return
		}
		to.WriteLen(value.Len())
		for i := range value.Len() {
			writeValue(to, value.RawGetInt(i+1))
		}
	default:
		if value == lua.LTrue {
			to.WriteInt(1)
		} else {
			to.WriteNull()
		}
	}
}
