package main

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"strconv"

	lua "github.com/yuin/gopher-lua"
)

// A reply of Redis's protocol is nil, an int64, a string, a []any, or one of these two.
type (
	status  string
	failure string
)

// A connection speaks version 2 of that protocol, as a client or as a server.
type connection struct{ *bufio.ReadWriter }

func speak(socket net.Conn) connection {
	return connection{bufio.NewReadWriter(bufio.NewReader(socket), bufio.NewWriter(socket))}
}

func (c connection) ask(words ...any) (any, error) {
	if err := c.send(words); err != nil {
		return nil, err
	}
	return c.receive()
}

func (c connection) send(value any) error {
	c.write(value)
	return c.Flush()
}

func (c connection) write(value any) {
	switch value := value.(type) {
	case nil:
		c.WriteString("$-1\r\n")
	case int64:
		fmt.Fprintf(c, ":%d\r\n", value)
	case status:
		fmt.Fprintf(c, "+%s\r\n", value)
	case failure:
		fmt.Fprintf(c, "-%s\r\n", value)
	case string:
		fmt.Fprintf(c, "$%d\r\n%s\r\n", len(value), value)
	case []any:
		fmt.Fprintf(c, "*%d\r\n", len(value))
		for _, element := range value {
			c.write(element)
		}
	}
}

func (c connection) receive() (any, error) {
	line, err := c.ReadString('\n')
	if err != nil {
		return nil, err
	}
	kind, text := line[0], line[1:len(line)-2]
	switch kind {
	case '+':
		return status(text), nil
	case '-':
		return failure(text), nil
	}
	number, err := strconv.ParseInt(text, 10, 64)
	switch {
	case err != nil || kind == ':':
		return number, err
	case number < 0:
		return nil, nil
	case kind == '$':
		bytes := make([]byte, number+2)
		_, err := io.ReadFull(c, bytes)
		return string(bytes[:number]), err
	}
	elements := make([]any, number)
	for n := range elements {
		if elements[n], err = c.receive(); err != nil {
			return nil, err
		}
	}
	return elements, nil
}

// toLua and fromLua convert as Redis does for its own scripts.
func toLua(state *lua.LState, value any) lua.LValue {
	table := func(field string, text string) lua.LValue {
		table := state.NewTable()
		table.RawSetString(field, lua.LString(text))
		return table
	}
	switch value := value.(type) {
	case int64:
		return lua.LNumber(value)
	case string:
		return lua.LString(value)
	case status:
		return table("ok", string(value))
	case failure:
		return table("err", string(value))
	case []any:
		list := state.CreateTable(len(value), 0)
		for _, element := range value {
			list.Append(toLua(state, element))
		}
		return list
	}
	return lua.LFalse
}

func fromLua(value lua.LValue) any {
	switch value := value.(type) {
	case lua.LNumber:
		return int64(value)
	case lua.LString:
		return string(value)
	case lua.LBool:
		if value {
			return int64(1)
		}
	case *lua.LTable:
		if text, isText := value.RawGetString("err").(lua.LString); isText {
			return failure(text)
		}
		if text, isText := value.RawGetString("ok").(lua.LString); isText {
			return status(text)
		}
		elements := []any{}
		for n := 1; value.RawGetInt(n) != lua.LNil; n++ {
			elements = append(elements, fromLua(value.RawGetInt(n)))
		}
		return elements
	}
	return nil
}
