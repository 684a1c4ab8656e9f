-- A write, since a full database still answers reads.
call('SET', key.probe, arg.now, 'PX', 1000)
-- Only gopher-lua reads digits after a zero as octal.
return reply { is_gopher = '010' + 0 == 8 and 1 }
