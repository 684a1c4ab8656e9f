// Gopher stands in front of a Redis, and runs its scripts on gopher-lua, as Upstash probably does.
// Every other command, and each that a script calls, goes on to that Redis.
//
// Usage: gopher OWN_SOCKET REDIS_SOCKET. It exits when its standard input closes.
package main

import (
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"

	lua "github.com/yuin/gopher-lua"
)

var shebang = regexp.MustCompile(`\A#!.*\n`)

// gopher-lua joins a list on its stack, and the library's own size of stack holds no longer one.
const boundedConcat = `local concat = table.concat
table.concat = function(list, glue, first, last)
  first, last = first or 1, last or #list
  if last - first >= 2500 then error('registry overflow', 2) end
  return concat(list, glue or '', first, last)
end`

type script struct {
	function *lua.LFunction
	// A script for Redis that makes one call under this script's flags, so that Redis enforces them.
	relay string
}

// An interpreter does one command at a time, which keeps a script atomic.
type interpreter struct {
	sync.Mutex
	state   *lua.LState
	scripts map[string]script
}

func main() {
	listener, err := net.Listen("unix", os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	go func() {
		io.Copy(io.Discard, os.Stdin)
		os.Exit(0)
	}()
	// The library's own size of stack, three times: the gateway's wrapper copies a call's operands twice.
	options := lua.Options{RegistrySize: 3 * lua.RegistrySize}
	shared := &interpreter{state: lua.NewState(options), scripts: map[string]script{}}
	if err := shared.state.DoString(boundedConcat); err != nil {
		log.Fatal(err)
	}
	fmt.Println("listening")
	for {
		socket, err := listener.Accept()
		if err != nil {
			log.Fatal(err)
		}
		go shared.serve(socket, os.Args[2])
	}
}

// serve hangs up on its client when Redis does.
func (i *interpreter) serve(socket net.Conn, redisPath string) {
	defer socket.Close()
	upstream, err := net.Dial("unix", redisPath)
	if err != nil {
		return
	}
	defer upstream.Close()
	client, redis := speak(socket), speak(upstream)
	for {
		command, err := client.receive()
		if err != nil {
			return
		}
		if reply, err := i.answer(command.([]any), redis); err != nil || client.send(reply) != nil {
			return
		}
	}
}

func (i *interpreter) answer(words []any, redis connection) (any, error) {
	i.Lock()
	defer i.Unlock()
	switch name := words[0].(string); {
	case strings.HasPrefix(name, "EVALSHA"):
		return i.run(words[1].(string), words[2:], redis)
	case name == "SCRIPT" && words[1] == "LOAD":
		return i.load(words[2].(string), redis)
	case name == "SCRIPT" && words[1] == "FLUSH":
		clear(i.scripts)
	}
	return redis.ask(words...)
}

// load has Redis compile the script too, since its Lua refuses some that gopher-lua takes.
func (i *interpreter) load(source string, redis connection) (any, error) {
	reply, err := redis.ask("SCRIPT", "LOAD", source)
	digest, isLoaded := reply.(string)
	if !isLoaded {
		return reply, err
	}
	flags := shebang.FindString(source)
	function, err := i.state.LoadString(source[len(flags):])
	if err != nil {
		return failed(err.Error()), nil
	}
	i.scripts[digest] = script{function, flags + "return redis.pcall(unpack(ARGV))"}
	return digest, nil
}

func (i *interpreter) run(digest string, operands []any, redis connection) (any, error) {
	script, isKnown := i.scripts[digest]
	if !isKnown {
		return failure("NOSCRIPT No matching script."), nil
	}
	var lost error
	caller := func(raises bool) lua.LGFunction {
		return func(state *lua.LState) int {
			words := []any{"EVAL", script.relay, "0"}
			for n := 1; n <= state.GetTop(); n++ {
				words = append(words, state.CheckString(n))
			}
			reply, err := redis.ask(words...)
			if err != nil {
				lost = err
				state.RaiseError("%s", err)
			}
			if reason, isFailure := reply.(failure); isFailure && raises {
				state.RaiseError("%s", reason)
			}
			state.Push(toLua(state, reply))
			return 1
		}
	}
	state := i.state
	keyCount, _ := strconv.Atoi(operands[0].(string))
	state.SetGlobal("KEYS", toLua(state, operands[1:1+keyCount]))
	state.SetGlobal("ARGV", toLua(state, operands[1+keyCount:]))
	calls := map[string]lua.LGFunction{"call": caller(true), "pcall": caller(false)}
	state.SetGlobal("redis", state.SetFuncs(state.NewTable(), calls))
	defer state.SetTop(0)
	if err := state.CallByParam(lua.P{Fn: script.function, NRet: 1, Protect: true}); err != nil {
		return failed(err.(*lua.ApiError).Object.String()), lost
	}
	return fromLua(state.Get(-1)), nil
}

func failed(reason string) failure {
	return failure("ERR " + strings.Join(strings.Fields(reason), " "))
}
