#version 450
layout(triangles, fractional_odd_spacing, cw) in;

void main() { gl_Position = mix(gl_in[0].gl_Position, gl_in[1].gl_Position, gl_TessCoord.x); }
