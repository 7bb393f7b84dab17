{ SPDX-License-Identifier: GPL-2.0 }
{ Free Pascal writes no .eh_frame, keeps no frame pointer and pads its routines with zeroes. }
program strings_workload;

uses sysutils;

var total: int64;

procedure convert(number: longint);
begin
	total := total + length(uppercase(inttohex(number, 8) + inttostr(number)))
end;

procedure convert_all;
var number: longint;
begin
	for number := 1 to 300000 do
		convert(number)
end;

begin
	convert_all
end.
