// Reads a world's buffers, whose layouts are in `resident.py`. Points are from the eye, along the world's axes.

@group(1) @binding(0) var<storage, read> tiles: array<u32>;
@group(1) @binding(1) var<storage, read> soil: array<u32>;
@group(1) @binding(2) var<storage, read> relief_maps: array<f32>;
@group(1) @binding(3) var<storage, read> light_maps: array<f32>;
@group(1) @binding(4) var<storage, read> meshes: array<f32>;
@group(1) @binding(5) var<storage, read> atlas: array<u32>;
@group(1) @binding(6) var fine_texture: texture_2d<f32>;
@group(1) @binding(7) var coarse_texture: texture_2d<f32>;
@group(1) @binding(8) var stone_texture: texture_2d<f32>;
@group(1) @binding(9) var repeating: sampler;

const FACES: i32 = $lanes.WIDTH;  // in a block
const TILE_SIDE: i32 = $tiles.SIDE;
const PAGE_SIDE: i32 = $gpu_resident.PAGE_SIDE;
const MAP_SIZE: i32 = $lamps.MAP_SIZE;

struct Hit {
    inv_depth: f32,
    id: i32,
}

fn hit_at(pixel: vec2i) -> Hit {
    if pixel.x >= view_width() {
        return Hit(0.0, 0);
    }
    let words = hits[pixel.y * frame_pitch() + pixel.x];
    return Hit(bitcast<f32>(words.x), bitcast<i32>(words.y));
}

// The point at depth 1 that a pixel sees.
fn pixel_ray(pixel: vec2f) -> vec3f {
    return view_rays() * vec3f(pixel, 1.0);
}

// The ground

fn morph_factor(place: vec2f, texels_per_metre: f32) -> f32 {
    let texels = length(vec3f(place, view_altitude())) * texels_per_metre;
    return saturate(texels * 4.0 / view_reach() - 3.0);
}

fn tile_texel(at: i32) -> vec4f {
    return vec4f(unpack2x16snorm(tiles[at]), unpack2x16snorm(tiles[at + 1])) * (32767.0 / $tiles.UNIT);
}

// `map` has the eye's u and v in a tile, its slot and its texels a metre.
fn read_texels(map: vec4f, place: vec2f) -> vec4f {
    let uv = clamp(map.xy + place * map.w, vec2f(0.0), vec2f(f32(TILE_SIDE)));
    let corner = min(vec2i(uv), vec2i(TILE_SIDE - 1));
    let share = uv - vec2f(corner);
    let row = 2 * (TILE_SIDE + 1);
    let at = i32(map.z) * $gpu_resident.TILE_WORDS + corner.y * row + 2 * corner.x;
    let south = mix(tile_texel(at), tile_texel(at + 2), share.x);
    return mix(south, mix(tile_texel(at + row), tile_texel(at + row + 2), share.x), share.y);
}

// The east and north slope, the horizon's tangent and the albedo's excess, on the patch with that ID.
fn ground_at(id: i32, place: vec2f) -> vec4f {
    let own = patch_maps(id - 1, 0);
    let found = read_texels(own, place);
    let share = morph_factor(place, own.w);
    if share > 0.0 {
        return mix(found, read_texels(patch_maps(id - 1, 1), place), share);
    }
    return found;
}

// Moved soil

const LOWERING: i32 = 0;
const LOOSE: i32 = PAGE_SIDE * PAGE_SIDE;

// The first word of a node's page, or −1 for a blank one.
fn page_of(node: vec2i) -> i32 {
    let page = bitcast<i32>(soil[node.y / PAGE_SIDE * $tracks.TABLE + node.x / PAGE_SIDE]);
    return select(-1, $gpu_resident.FIRST_PAGE + page * $gpu_resident.PAGE_WORDS, page > 0);
}

fn index_in_page(node: vec2i) -> i32 {
    return (node.y & (PAGE_SIDE - 1)) * PAGE_SIDE + (node.x & (PAGE_SIDE - 1));
}

fn node_value(plane: i32, node: vec2i) -> f32 {
    let page = page_of(node);
    return select(0.0, bitcast<f32>(soil[max(page, 0) + plane + index_in_page(node)]), page >= 0);
}

fn soil_between_nodes(plane: i32, nodes: vec2f) -> f32 {
    let node = vec2i(nodes);
    let south = vec2f(node_value(plane, node), node_value(plane, node + vec2i(1, 0)));
    let north = vec2f(node_value(plane, node + vec2i(0, 1)), node_value(plane, node + vec2i(1, 1)));
    return bilinear(vec4f(south, north), nodes - vec2f(node));
}

fn on_lattice(place: vec2f) -> vec2f {
    let nodes = place * tracks_density() + vec2f(tracks_column(), tracks_row());
    return clamp(nodes, vec2f($tracks.WIDEST_STEP), vec2f($tracks.NODES - 4.0 - $tracks.WIDEST_STEP));
}

// The device's copy is brought up to date only for a view that has moved soil.
fn rut_depth(place: vec2f) -> f32 {
    if tracks_in_view() == 0 {
        return 0.0;
    }
    return soil_between_nodes(LOWERING, on_lattice(place));
}

// Meshes

// The position (item 0) or the normal (item 1) of a face's corner.
fn corner_of(block: i32, face: i32, corner: i32, item: i32) -> vec3f {
    let at = block * $meshes.BLOCK + (6 * corner + 3 * item) * FACES + face;
    return vec3f(meshes[at], meshes[at + FACES], meshes[at + 2 * FACES]);
}

fn corner_uv(block: i32, face: i32, corner: i32) -> vec2f {
    let at = frame_first_uv() + 2 * (3 * (block * FACES + face) + corner);
    return vec2f(meshes[at], meshes[at + 1]);
}

// The atlas

// A mipmap's first texel, its width and its height.
fn mipmap_of(picture: i32, level: i32) -> vec3i {
    let at = 4 * (picture * $atlas.MIPMAPS + level);
    return vec3i(vec3u(atlas[at], atlas[at + 1], atlas[at + 2]));
}

fn atlas_texel(at: i32) -> vec4f {
    let roots = unpack4x8unorm(atlas[frame_first_texel() + at]);
    return roots * roots;
}

fn read_atlas(picture: i32, uv: vec2f, wanted_level: f32) -> vec4f {
    let level = clamp(wanted_level, 0.0, $atlas.MIPMAPS - 1.001);
    var total = vec4f(0.0);
    for (var coarser = 0; coarser < 2; coarser++) {
        let mipmap = mipmap_of(picture, i32(level) + coarser);
        let place = vec2f(fract(uv.x), 1.0 - fract(uv.y)) * vec2f(mipmap.yz) + 0.5;
        let share = fract(place);
        let row = mipmap.y + 2;
        let at = mipmap.x + i32(place.y) * row + i32(place.x);
        let upper = mix(atlas_texel(at), atlas_texel(at + 1), share.x);
        let lower = mix(atlas_texel(at + row), atlas_texel(at + row + 1), share.x);
        total += mix(upper, lower, share.y) * select(1.0 - fract(level), fract(level), coarser == 1);
    }
    return total;
}

// Light

fn four_of_light(at: i32) -> vec4f {
    return vec4f(light_maps[at], light_maps[at + 1], light_maps[at + 2], light_maps[at + 3]);
}

// The inverse depth in a rover's or a lamp's shadow map. The maps are below each other.
fn mapped_inv_depth(texel: vec2i) -> f32 {
    return light_maps[$gpu_resident.FIRST_MAP + 2 * (texel.y * MAP_SIZE + texel.x)];
}
