// The workspace, and the arithmetic that every shader uses. Each function has a twin in `lanemath.py`.

// For each pixel: its inverse depth, and its ID as in `raster.Band.ids`.
@group(2) @binding(0) var<storage, read_write> hits: array<vec2u>;
// For each pixel: its clearance of the solids' shadows, and a bit for an outline below it and one to its right.
@group(2) @binding(1) var<storage, read_write> marks: array<vec2u>;
// Light as [channel, row, column]: as it is shaded, with its outlines smoothed, and through the lens.
@group(2) @binding(2) var<storage, read_write> shaded: array<f32>;
@group(2) @binding(3) var<storage, read_write> smoothed: array<f32>;
@group(2) @binding(4) var<storage, read_write> bent: array<f32>;
@group(2) @binding(5) var<storage, read_write> outputs: array<u32>;
@group(2) @binding(6) var<storage, read_write> totals: array<f32>;

const GROUP_SIDE: u32 = $gpu_workspace.GROUP_SIDE;
const GROUP_SIZE: i32 = i32(GROUP_SIDE * GROUP_SIDE);
const PI: f32 = 3.14159265;

// Piecewise linear, and exact at powers of two.
fn rough_log2(a: f32) -> f32 {
    return f32(bitcast<i32>(a)) / 8388608.0 - 127.0;
}

fn wave(turns: f32) -> f32 {
    let turn = turns - floor(turns + 0.5);
    return turn * (8.0 - 16.0 * abs(turn));
}

fn scramble(start: u32) -> u32 {
    var key = (start ^ (start >> 16)) * 0x85EBCA6Bu;
    key = (key ^ (key >> 13)) * 0xC2B2AE35u;
    return key ^ (key >> 16);
}

// Interpolates among the corners (0, 0), (1, 0), (0, 1) and (1, 1).
fn bilinear(corners: vec4f, share: vec2f) -> f32 {
    let rows = mix(corners.xz, corners.yw, share.x);
    return mix(rows.x, rows.y, share.y);
}
