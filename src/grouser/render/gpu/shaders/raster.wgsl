// Rasterises the ground's patches and the solids' blocks into hits.

const SKIRT: f32 = 0.05;  // pixels
const QUADS: i32 = $terrain.QUADS;

struct Corner {
    @builtin(position) position: vec4f,
    @location(0) @interpolate(flat) id: i32,
    // Not a fragment's `position.w`, which is 1 / depth on Vulkan and Metal, but the depth itself on DirectX.
    @location(1) depth: f32,
}

// From (x z, y z, z). The hardware's depth is NEAR / z, so there is no far plane.
fn corner_at(projected: vec3f, id: i32) -> Corner {
    let z = projected.z;
    let scaled = (2.0 * projected.xy + z) / vec2f(vec2i(view_width(), view_height()));
    return Corner(vec4f(scaled.x - z, z - scaled.y, $view.NEAR, z), id, z);
}

@vertex
fn ground_vertex(@builtin(vertex_index) vertex: u32, @builtin(instance_index) instance: u32) -> Corner {
    let k = i32(instance);
    let skirted = vec2i(i32(vertex) % $gpu_passes.SKIRTED_ROW, i32(vertex) / $gpu_passes.SKIRTED_ROW) - 1;
    let node = clamp(skirted, vec2i(0), vec2i(QUADS));
    let spacing = 2.0 * $tiles.FINEST_TEXEL * f32(1 << u32(patch_level(k)));
    let place = vec2f(node) * spacing + vec2f(patch_west(k), patch_south(k));
    let mesh = patch_slot(k) * $gpu_resident.TILE_WORDS + $gpu_resident.TEXEL_WORDS;
    let at = mesh + (patch_row(k) + node.y) * $tiles.MESH_ROW + patch_column(k) + node.x;
    var own = bitcast<f32>(tiles[at]);
    var coarse = bitcast<f32>(tiles[at + (TILE_SIDE / 2 + 1) * $tiles.MESH_ROW]);
    if patch_rutted(k) != 0 {
        own -= rut_depth(place);
        if patch_level(k) + 1 < $terrain.RUTTED_LEVELS {
            let aside = vec2f(node & vec2i(1)) * spacing;
            coarse -= 0.5 * (rut_depth(place - aside) + rut_depth(place + aside));
        }
    }
    var point = vec3f(place, mix(own, coarse, morph_factor(place, 2.0 / spacing)) + patch_base(k));
    if any(skirted != node) {
        point += vec3f(vec2f(skirted - node), -1.0) * SKIRT * view_pixel() * length(point);
    }
    return corner_at(view_project() * point, k + 1);
}

@fragment
fn ground_fragment(corner: Corner) -> @location(0) vec2u {
    return vec2u(bitcast<u32>(1.0 / corner.depth), bitcast<u32>(corner.id));
}

@vertex
fn solid_vertex(@builtin(vertex_index) vertex: u32) -> Corner {
    let facet = i32(vertex) / 3;
    let listed = facet / FACES;
    let k = listed_solid(listed);
    let corner = select(i32(vertex) % 3, 2 - i32(vertex) % 3, listed_flipped(listed) != 0);
    let turned = solid_matrix(k) * corner_of(listed_block(listed), facet % FACES, corner, 0);
    return corner_at(solid_origin(k) + solid_scale(k) * (view_project() * turned), -1 - facet);
}

@fragment
fn solid_fragment(corner: Corner) -> @location(0) vec2u {
    if corner.depth <= frame_near() {
        discard;
    }
    return vec2u(bitcast<u32>(1.0 / corner.depth), bitcast<u32>(corner.id));
}
